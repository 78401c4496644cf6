core_sources += files(
  'dropin.c',
  'helper.c',
  'program.c',
  'router.c',
  'routers.c',
  'wire.c',
)
