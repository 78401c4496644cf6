core_sources += files(
  'confine.c',
  'decode.c',
  'file.c',
  'look.c',
  'source.c',
  'walk.c',
  'watch.c',
)
