core_sources += files(
  'ego.c',
  'home.c',
  'jsonedit.c',
  'settings.c',
)
