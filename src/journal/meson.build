core_sources += files(
  'journal.c',
  'oldspool.c',
  'replay.c',
)
