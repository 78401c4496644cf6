core_sources += files(
  'choice.c',
  'delta.c',
  'edit.c',
  'entry.c',
  'lines.c',
  'route.c',
  'rules.c',
)
