core_sources += files(
  'store.c',
)
