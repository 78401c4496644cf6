core_sources += files(
  'db.c',
  'folder.c',
  'history.c',
  'intake.c',
  'journal.c',
  'kept.c',
  'query.c',
  'replay.c',
  'retention.c',
  'spool.c',
)
