host_sources = files(
  'files.c',
  'main.c',
  'run.c',
  '../router/wire.c',
)
