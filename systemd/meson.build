config_file = get_option('prefix') / get_option('sysconfdir') / 'gpubridge/gpubridged.conf'
unit = configure_file(input: 'gpubridge.service.in', output: 'gpubridge.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir'), 'config': config_file})

install_data(unit, install_dir: get_option('unit_dir'))
install_data('gpubridge.sysusers', rename: 'gpubridge.conf', install_dir: 'lib/sysusers.d')
# Not install_data, which would overwrite an operator's settings.
meson.add_install_script('sh', '-c', '[ -e "$DESTDIR$2" ] || install -D -m 644 "$1" "$DESTDIR$2"',
  'sh', default_config, config_file)

if not get_option('tests').disabled()
  test('unit-file', find_program('../tests/unit-file.sh'), args: [unit, gpubridged])
endif
