core_sources += files(
  'forget.c',
  'history.c',
  'intake.c',
  'query.c',
  'retention.c',
)
