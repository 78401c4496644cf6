executable('floor', 'bench/floor.c', dependencies: dependency('fuse3'), build_by_default: false)

cmocka = dependency('cmocka', required: false, disabler: true)
foreach name : ['text', 'json', 'nodes', 'rules', 'conditions', 'matcher', 'fresh', 'network', 'compose', 'state', 'history', 'retention', 'lastgood', 'vault']
  test(
    name,
    executable(
      'test_' + name,
      'unit/test_@0@.c'.format(name),
      'unit/unit.c',
      dependencies: [core, cmocka],
      build_by_default: false,
    ),
    timeout: 300,
    verbose: true,
  )
endforeach

# Needs clang, and -Dc_args=-fsanitize=fuzzer-no-link.
executable(
  'fuzzer',
  'fuzz/targets.c',
  '../src/cli/hook_input.c',
  dependencies: core,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
