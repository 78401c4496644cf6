# bash and fish load a completion by the name of the command, so each name needs its file.
foreach name : ['prismfacet', 'prompt-rules']
  install_data(
    'prismfacet.bash',
    rename: name,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
  install_data(
    'prismfacet.fish',
    rename: name + '.fish',
    install_dir: get_option('datadir') / 'fish/vendor_completions.d',
  )
endforeach
install_data(
  'prismfacet.zsh',
  rename: '_prismfacet',
  install_dir: get_option('datadir') / 'zsh/site-functions',
)
