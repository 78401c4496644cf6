core_sources += files(
  'conversations.c',
  'export.c',
  'forgotten.c',
  'history.c',
  'intake.c',
  'line.c',
  'query.c',
  'retention.c',
  'search.c',
  'served.c',
  'versions.c',
)
