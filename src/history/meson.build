core_sources += files(
  'export.c',
  'forget.c',
  'history.c',
  'intake.c',
  'line.c',
  'query.c',
  'retention.c',
)
