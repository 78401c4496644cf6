project(
  'prismfacet',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

# All that the program needs at run time lies in one folder, which it finds from its own place. The
# top of the build tree is laid out the same way, so the program also runs from there.
shipped_dir = 'lib/prismfacet'
shipped_from_bin = []
foreach _ : get_option('bindir').split('/')
  shipped_from_bin += '..'
endforeach

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPF_VERSION="@0@"'.format(meson.project_version()),
  '-DPF_SHIPPED_FROM_BIN="@0@"'.format('/'.join(shipped_from_bin) / shipped_dir),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)

includes = include_directories('src', 'routers')
glib = dependency('glib-2.0', version: '>= 2.74')
base_libraries = [glib, dependency('libcjson'), dependency('nettle'), dependency('threads')]
libraries = base_libraries + [
  dependency('fuse3', version: '>= 3.14'),
  dependency('md4c'),
  dependency('sqlite3', version: '>= 3.37'),
]

subdir('src')

prismfacet = executable('prismfacet', cli_sources, dependencies: core, install: true)
install_symlink('prompt-rules', pointing_to: 'prismfacet', install_dir: get_option('bindir'))

executable(
  'router-host',
  host_sources,
  include_directories: includes,
  install: true,
  install_dir: shipped_dir,
)

subdir('routers')

shipped_files = {
  'runner.mjs': 'src/host/runner.mjs',
  'loader.mjs': 'src/host/loader.mjs',
  'programs/hook.mjs': 'contrib/programs/hook.mjs',
  'programs/opencode.mjs': 'contrib/programs/opencode.mjs',
  'programs/pi.mjs': 'contrib/programs/pi.mjs',
  'HEADER.md': 'data/HEADER.md',
  'layouts/default.json': 'data/layouts/default.json',
  'layouts/openboa.json': 'data/layouts/openboa.json',
  'layouts/openclaw.json': 'data/layouts/openclaw.json',
  'example/rules.json': 'rules.json',
}
foreach name : [
  'ego.json',
  'prismfacet.json',
  'prompts/common.md',
  'prompts/deploy.md',
  'prompts/dev.md',
  'prompts/lead.md',
  'prompts/on-call.md',
  'prompts/public-channel.md',
  'prompts/quality.md',
  'prompts/review.md',
  'workspaces/ada/MEMORY.md',
  'workspaces/ada/projects/atlas/PROJECT.md',
]
  shipped_files += {'example' / name: 'contrib/example' / name}
endforeach

foreach name, source : shipped_files
  install_data(source, install_dir: shipped_dir, rename: name)
  custom_target(
    name.underscorify(),
    input: source,
    output: name.underscorify() + '.copied',
    command: ['install', '-Dm644', '@INPUT@', name],
    capture: true,
    build_by_default: true,
  )
endforeach

subdir('mount')
subdir('contrib')
subdir('docs/man')
subdir('tests')
