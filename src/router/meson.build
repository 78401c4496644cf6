core_sources += files(
  'dropin.c',
  'helper.c',
  'load.c',
  'program.c',
  'router.c',
  'routerfile.c',
  'routers.c',
  'wire.c',
)
