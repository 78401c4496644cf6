scdoc = find_program('scdoc', required: false)
if scdoc.found()
  foreach page : ['prismfacet.1', 'prismfacet.5', 'mount.fuse.prismfacet.8']
    custom_target(
      input: page + '.scd',
      output: page,
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
  endforeach
  install_symlink(
    'prompt-rules.1',
    pointing_to: 'prismfacet.1',
    install_dir: get_option('mandir') / 'man1',
  )
endif
