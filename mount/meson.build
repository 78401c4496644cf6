program = get_option('prefix') / get_option('bindir') / 'prismfacet'

# Not the folders that systemd.pc names, which lie outside most prefixes. systemd searches these
# under /usr and /usr/local, and the second also under ~/.local.
foreach unit, folder : {
  'prismfacet@.service': 'lib/systemd/system',
  'prismfacet.service': get_option('datadir') / 'systemd/user',
}
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'program': program.replace('%', '%%')},
    install_dir: folder,
  )
endforeach

configure_file(
  input: 'mount.fuse.prismfacet.in',
  output: 'mount.fuse.prismfacet',
  configuration: {'program': program.replace('\'', '\'\\\'\'')},
  install_dir: get_option('sbindir'),
  install_mode: 'rwxr-xr-x',
)
