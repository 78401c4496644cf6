core_sources += files(
  'mcp.c',
)
