core_sources += files(
  'confine.c',
  'decode.c',
  'file.c',
  'frontmatter.c',
  'observation.c',
  'proxy.c',
  'remote.c',
  'source.c',
  'walk.c',
  'watch.c',
  'writers.c',
)
