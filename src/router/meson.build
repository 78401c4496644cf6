core_sources += files(
  'dropin.c',
  'helper.c',
  'imports.c',
  'program.c',
  'router.c',
  'routers.c',
  'wire.c',
)
