scdoc = find_program('scdoc', required: false)
if scdoc.found()
  foreach section : ['1', '5']
    custom_target(
      input: 'prismfacet.@0@.scd'.format(section),
      output: 'prismfacet.' + section,
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + section,
    )
  endforeach
  install_symlink(
    'prompt-rules.1',
    pointing_to: 'prismfacet.1',
    install_dir: get_option('mandir') / 'man1',
  )
endif
