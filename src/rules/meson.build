core_sources += files(
  'delta.c',
  'edit.c',
  'entry.c',
  'lines.c',
  'route.c',
  'rules.c',
)
