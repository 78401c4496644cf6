core_sources += files(
  'home.c',
  'settings.c',
)
