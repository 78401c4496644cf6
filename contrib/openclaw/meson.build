install_data(
  'audience.js',
  'index.js',
  'message.js',
  'mount.js',
  'openclaw.plugin.json',
  'package.json',
  'parts.js',
  'render.js',
  'turn.js',
  'worker.js',
  install_dir: shipped_dir / 'openclaw',
)
