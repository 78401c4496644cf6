core_sources += files(
  'ego.c',
  'home.c',
  'ids.c',
  'settings.c',
)
