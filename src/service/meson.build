core_sources += files(
  'cache.c',
  'caller.c',
  'changes.c',
  'moved.c',
  'problemlog.c',
  'prompt.c',
  'refusals.c',
  'service.c',
  'sessions.c',
  'status.c',
  'upkeep.c',
  'versions.c',
)
