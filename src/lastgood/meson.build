core_sources += files(
  'lastgood.c',
)
