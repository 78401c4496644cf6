core_sources += files(
  'bases.c',
  'mcp.c',
  'methods.c',
  'tools.c',
)
