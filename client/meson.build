client_library = static_library('client',
  'lib/args.c',
  'lib/buffer.c',
  'lib/chunks.c',
  'lib/client.c',
  'lib/delivery.c',
  'lib/dial.c',
  'lib/exchange.c',
  'lib/graph.c',
  'lib/inquire.c',
  'lib/kernel.c',
  'lib/lane.c',
  'lib/launch.c',
  'lib/nng.c',
  'lib/pipeline.c',
  'lib/pipeline_check.c',
  'lib/pipeline_split.c',
  'lib/placement.c',
  'lib/result.c',
  'lib/run.c',
  c_args: strict, dependencies: common_dep)
client_internal_dep = declare_dependency(link_with: client_library, dependencies: common_dep)

exports = meson.current_source_dir() / 'lib/exports.map'
libgpubridge = shared_library('gpubridge',
  link_whole: client_library, dependencies: common_dep,
  link_args: '-Wl,--version-script=' + exports, link_depends: exports,
  version: meson.project_version(), install: true)
gpubridge_dep = declare_dependency(link_with: libgpubridge, include_directories: 'include')

install_headers('include/gpubridge.h', 'include/gpubridge_kernel.h')
import('pkgconfig').generate(name: 'gpubridge', version: meson.project_version(),
  description: 'Runs compute kernels through gpubridged',
  libraries: ['-L${libdir}', '-lgpubridge'])

gbctl_deps = [client_internal_dep, dependency('jansson')]
gbctl_dep = declare_dependency(
  link_with: static_library('gbctl',
    'gbctl/arguments.c',
    'gbctl/array.c',
    'gbctl/buffer.c',
    'gbctl/cli.c',
    'gbctl/graph.c',
    'gbctl/graph_file.c',
    'gbctl/input.c',
    'gbctl/json_array.c',
    'gbctl/kernel.c',
    'gbctl/kernel_init.c',
    'gbctl/kernel_verify.c',
    'gbctl/launch.c',
    'gbctl/npy.c',
    'gbctl/options.c',
    'gbctl/output.c',
    'gbctl/pgm.c',
    'gbctl/report.c',
    'gbctl/run.c',
    'gbctl/status.c',
    'gbctl/table.c',
    'gbctl/trace.c',
    c_args: strict, dependencies: gbctl_deps),
  dependencies: gbctl_deps)
