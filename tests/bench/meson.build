# The baselines call OpenCL themselves.
if not opencl_dep.found()
  subdir_done()
endif

bench = executable('run-benchmark',
  'affine.c',
  'corpus.c',
  'devices.c',
  'faults.c',
  'footprint.c',
  'gbctl.c',
  'graph.c',
  'grpc.c',
  'lane.c',
  'measure.c',
  'nng.c',
  'sources.c',
  'sum.c',
  link_with: native_kernels, override_options: ['optimization=3'],
  dependencies: [harness_dep, opencl_dep, standard_protocols_dep, dependency('libuv')])

foreach name : [
  'sum', 'nng', 'lane', 'bulk', 'clients', 'corpus', 'csv', 'file', 'faults', 'idle', 'soak', 'devices',
  'graph', 'cuda-c', 'matmul', 'grpc']
  benchmark(name, bench, args: name, env: test_env + {'MALLOC_PERTURB_': '0'}, depends: programs,
    timeout: 600, verbose: true)
endforeach
