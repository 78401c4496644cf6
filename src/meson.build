core_sources = []
subdir('base')
subdir('source')
subdir('state')
subdir('config')
subdir('rules')
subdir('router')
subdir('compose')
subdir('history')
subdir('journal')
subdir('lastgood')
subdir('store')
subdir('snapshot')
subdir('service')
subdir('fs')
subdir('mcp')
subdir('cli')
subdir('host')

base = declare_dependency(
  link_with: static_library(
    'base',
    base_sources,
    include_directories: includes,
    dependencies: base_libraries,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: includes,
  dependencies: base_libraries,
)
core = declare_dependency(
  link_with: static_library('core', core_sources, dependencies: [base, libraries]),
  dependencies: [base, libraries],
)
