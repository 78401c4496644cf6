core_sources += files(
  'db.c',
  'erase.c',
  'folder.c',
  'journaldb.c',
  'limits.c',
  'needle.c',
  'spool.c',
)
