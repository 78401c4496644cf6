core_sources += files(
  'db.c',
  'folder.c',
  'forget.c',
  'history.c',
  'intake.c',
  'journal.c',
  'kept.c',
  'limits.c',
  'query.c',
  'replay.c',
  'retention.c',
  'spool.c',
)
