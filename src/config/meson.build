core_sources += files(
  'ego.c',
  'home.c',
  'settings.c',
)
