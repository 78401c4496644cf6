core_sources += files(
  'delta.c',
  'edit.c',
  'lines.c',
  'rules.c',
)
