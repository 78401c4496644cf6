executable('floor', 'bench/floor.c', dependencies: dependency('fuse3'), build_by_default: false)
