base_sources = files(
  'base.c',
  'closer.c',
  'delta.c',
  'digest.c',
  'io.c',
  'json.c',
  'lru.c',
  'mounts.c',
  'path.c',
  'report.c',
  'strings.c',
  'text.c',
)
