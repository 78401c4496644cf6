install_headers('prismfacet/router.h', subdir: 'prismfacet')
install_data('sample.c', install_dir: get_option('datadir') / 'doc/prismfacet/examples')
import('pkgconfig').generate(
  name: 'prismfacet',
  description: 'The header for PrismFacet routers',
  install_dir: get_option('datadir') / 'pkgconfig',
)
