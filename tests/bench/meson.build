bench = executable('run-benchmark',
  'devices.c',
  'faults.c',
  'footprint.c',
  'measure.c',
  'nng.c',
  'sum.c',
  link_with: native_kernels, override_options: ['optimization=3'],
  dependencies: [harness_dep, dependency('libuv')])

foreach name : ['sum', 'nng', 'idle', 'faults', 'soak', 'devices']
  benchmark(name, bench, args: name, env: test_env + {'MALLOC_PERTURB_': '0'}, depends: programs,
    timeout: 600, verbose: true)
endforeach
