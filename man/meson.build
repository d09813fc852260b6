# The keys come from the default configuration, so that they are described in one place.
config_page = custom_target(output: 'gpubridged.conf.5', capture: true,
  input: ['keys.awk', default_config, 'gpubridged.conf.5.in'],
  command: [find_program('awk'), '-f', '@INPUT@'],
  install: true, install_dir: get_option('mandir') / 'man5')
install_man('gbctl.1', 'gpubridge.3', 'gpubridged.8')
