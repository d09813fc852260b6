subdir('fuzz')

criterion_dep = dependency('criterion', required: get_option('tests'))
if not criterion_dep.found()
  subdir_done()
endif

# Criterion talks to its children through nanomsg. NNG exports the same nn_* names, so nanomsg must
# come first. Its tests lie in sections that nothing refers to.
criterion_links = '-Wl,--no-gc-sections,--no-as-needed,-l:libnanomsg.so.5,--as-needed'

# Debian's NumPy belongs to Debian's Python, which need not be the first on the PATH.
numpy_python = find_program('/usr/bin/python3', 'python3')
test_env = {
  'GB_BUILD': meson.project_build_root(),
  'GB_SOURCE': meson.project_source_root(),
  'GB_PYTHON': numpy_python.full_path(),
  # Without abort_on_error, a leak report leaves Criterion's exit status 0.
  'ASAN_OPTIONS': 'abort_on_error=1:handle_segv=0:allocator_may_return_null=1',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}

# No sanitizer here: this plugin's faults are deliberate.
fixtures = [
  shared_module('mischief', 'support/mischief.c', name_prefix: '', include_directories: includes,
    c_args: '-fno-sanitize=all'),
  shared_module('scripted-gpu', 'support/scripted_gpu.c', '../backends/cpu/plugin.c',
    name_prefix: '', dependencies: backends['cpu']['dependencies']),
]
nvrtc_test_dep = declare_dependency()
if 'cuda' in backends
  fixtures += shared_module('cuda-stand-in', 'support/cuda_stand_in.c', name_prefix: '',
    c_args: cuda_flags, link_whole: backends['cuda']['library'],
    dependencies: [backend_dep, nvrtc_dep], build_rpath: cuda_libraries)
  nvrtc_test_dep = declare_dependency(compile_args: cuda_flags,
    link_with: backends['cuda']['library'], dependencies: nvrtc_dep)
endif
programs = [gpubridged, gbctl, worker, modules, fixtures, example_client, example_plugin]

harness_dep = declare_dependency(
  link_with: static_library('harness', 'support/harness.c', 'support/kernels.c', 'support/raw.c',
    dependencies: client_internal_dep),
  dependencies: client_internal_dep)
expect_dep = declare_dependency(
  link_with: static_library('expect', 'support/expect.c', dependencies: [common_dep, criterion_dep]),
  dependencies: criterion_dep)

unit = executable('unit-tests',
  'unit/base.c',
  'unit/descriptor.c',
  'unit/envelope.c',
  'unit/nvrtc.c',
  'unit/policy.c',
  'unit/stream.c',
  'unit/tables.c',
  '../backends/opencl/pace.c',
  link_args: criterion_links,
  dependencies: [expect_dep, harness_dep, daemon_dep, gbctl_dep, nvrtc_test_dep])
conformance = executable('conformance-tests',
  'conformance/added.c',
  'conformance/algebra.c',
  'conformance/built_in.c',
  'conformance/conformance.c',
  'conformance/cuda_c.c',
  'conformance/graphs.c',
  link_args: criterion_links,
  dependencies: [expect_dep, harness_dep])
integration = executable('integration-tests',
  'integration/actors.c',
  'integration/brief.c',
  'integration/buffers.c',
  'integration/catalog.c',
  'integration/door.c',
  'integration/faults.c',
  'integration/gbctl.c',
  'integration/gpus.c',
  'integration/graphs.c',
  'integration/launch.c',
  'integration/library.c',
  'integration/lifecycle.c',
  'integration/pipeline.c',
  link_args: criterion_links,
  dependencies: [expect_dep, harness_dep])
chaos = executable('chaos-run', 'chaos/chaos.c', dependencies: harness_dep)

# Criterion loses its own timeouts in parallel runs, so meson's are the backstop.
common = {'depends': programs, 'timeout': 600, 'is_parallel': false}
criterion_args = ['--jobs=4', '--verbose']
test('unit', unit, args: criterion_args, env: test_env, kwargs: common)
test('conformance', conformance, args: criterion_args, env: test_env, kwargs: common)
foreach transport : ['lane', 'nng']
  test('integration-' + transport, integration, args: criterion_args,
    env: test_env + {'GB_TRANSPORT': transport}, kwargs: common)
endforeach
test('chaos', chaos, args: ['12000', '8', '1'], env: test_env, kwargs: common)
if get_option('b_sanitize') == 'none'
  test('install', find_program('install.sh'),
    args: meson.project_build_root(), kwargs: common)
endif

subdir('bench')
