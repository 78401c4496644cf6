foreach name, needs : {'always': [], 'agent-id': [], 'ego': [base]}
  shared_module(
    name,
    name + '.c',
    name_prefix: '',
    dependencies: needs,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: shipped_dir / 'routers',
  )
endforeach

install_headers('prismfacet/router.h', subdir: 'prismfacet')
install_data('sample.c', install_dir: get_option('datadir') / 'doc/prismfacet/examples')
import('pkgconfig').generate(
  name: 'prismfacet',
  description: 'The header for PrismFacet routers',
  install_dir: get_option('datadir') / 'pkgconfig',
)
