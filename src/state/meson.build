core_sources += files(
  'db.c',
  'folder.c',
  'journaldb.c',
  'limits.c',
  'spool.c',
)
