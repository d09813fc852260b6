project('gpubridge', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  # A job passes through many small functions in many files; b_lto takes a tenth off its time.
  default_options: [
    'c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_lto=true', 'b_lundef=false'],
)

cc = meson.get_compiler('c')
fs = import('fs')
worker_dir = get_option('libexecdir') / 'gpubridge'
python = find_program('python3')
embed = [python, files('scripts/embed.py')]

# The daemon finds its worker by a relative path, so an installed tree can be moved.
worker_from_bin = run_command(python, '-c',
  'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / worker_dir, get_option('prefix') / get_option('bindir'), check: true)

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGB_VERSION="@0@"'.format(meson.project_version()),
  '-DGB_WORKER_FROM_BIN="@0@"'.format(worker_from_bin.stdout()),
  '-fvisibility=hidden', '-ffunction-sections', '-fdata-sections', '-fstack-protector-strong',
  '-Wno-missing-field-initializers', '-Wno-missing-braces',
  language: 'c')
# Left alone, gcc clears a struct with `rep stos`, which is slow to start.
add_project_arguments(cc.get_supported_arguments('-fno-plt', '-mstringop-strategy=libcall'),
  language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DGB_SANITIZED', language: 'c')
endif
add_project_link_arguments('-Wl,--gc-sections', '-Wl,-z,relro,-z,now', language: 'c')

strict = cc.get_supported_arguments(
  '-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
  '-Wvla', '-Wundef', '-Wdouble-promotion', '-Wwrite-strings', '-Wpointer-arith',
  '-Wimplicit-fallthrough', '-Wlogical-op', '-Wduplicated-cond')

includes = include_directories('.', 'client/include')
system_deps = [dependency('threads'), cc.find_library('m'), dependency('dl')]
nng_dep = cc.find_library('nng', has_headers: 'nng/nng.h')
inih_dep = dependency('inih')
if cc.has_header_symbol('ini.h', 'ini_max_line', dependencies: inih_dep)
  add_project_arguments('-DGB_HAVE_INI_MAX_LINE', language: 'c')
endif

subdir('base')
subdir('proto')
subdir('descriptor')
subdir('graph')

# What the daemon, the worker and the library share. Each takes only the parts that it uses.
common_deps = [system_deps, nng_dep, inih_dep, dependency('libxxhash'), wire_dep]
common_dep = declare_dependency(
  link_with: static_library('common', base_sources, proto_sources, descriptor_sources,
    c_args: strict, include_directories: includes, dependencies: common_deps),
  include_directories: includes,
  dependencies: common_deps)

subdir('backends')
subdir('daemon')
subdir('client')

# The programs are declared here so that they lie side by side at the top of the build folder.
gpubridged = executable('gpubridged', 'daemon/main.c',
  c_args: strict, dependencies: daemon_dep, install: true)
gbctl = executable('gbctl', 'client/gbctl/main.c',
  c_args: strict, dependencies: gbctl_dep, install: true)
worker = executable('gpubridge-worker', worker_sources,
  c_args: strict, dependencies: [common_dep, dependency('libseccomp')],
  install: true, install_dir: worker_dir)
modules = []
foreach name, backend : backends
  modules += shared_module('gpubridge-' + name, name_prefix: '',
    link_whole: backend['library'], dependencies: backend['dependencies'],
    build_rpath: backend.get('rpath', ''), install_rpath: backend.get('rpath', ''),
    install: true, install_dir: worker_dir)
endforeach

default_config = files('config/gpubridged.conf')
install_data(default_config, 'proto/gpubridge.proto', 'proto/health.proto', 'proto/inference.proto')
install_data('completions/gbctl.bash', rename: 'gbctl',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completions/gbctl.zsh', rename: '_gbctl',
  install_dir: get_option('datadir') / 'zsh/site-functions')
subdir('man')
if systemd_dep.found()
  subdir('systemd')
endif

subdir('examples')
subdir('tests')

summary({'CUDA': 'cuda' in backends, 'OpenCL': 'opencl' in backends}, bool_yn: true,
  section: 'Backends')
summary({'OpenBLAS': openblas_dep.found(), 'CLBlast': has_clblast, 'cuBLAS': has_cublas},
  bool_yn: true, section: 'Libraries for matmul')
