core_sources += files(
  'edit.c',
  'lines.c',
  'rules.c',
)
