core_sources += files(
  'ego.c',
  'home.c',
  'jsonedit.c',
  'members.c',
  'settings.c',
)
