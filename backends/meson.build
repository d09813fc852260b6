worker_sources = files(
  'worker/capture.c',
  'worker/kernels.c',
  'worker/main.c',
  'worker/mapping.c',
  'worker/report.c',
  'worker/resident.c',
  'worker/runner.c',
  'worker/steps.c',
)

built_in_files = files(
  'kernels/accumulator.clh',
  'kernels/saxpy-cpu.cl',
  'kernels/saxpy.cl',
  'kernels/saxpy.cu',
  'kernels/saxpy.kernel',
  'kernels/vector-add-cpu.cl',
  'kernels/vector-add.cl',
  'kernels/vector-add.cu',
  'kernels/vector-add.kernel',
  'kernels/vector-sum-cpu.cl',
  'kernels/vector-sum.cl',
  'kernels/vector-sum.cu',
  'kernels/vector-sum.kernel',
)

# Optimized in every build type: these loops rely on the vectorizer.
native_kernels = static_library('native-kernels',
  'kernels/native.c', 'kernels/saxpy.c', 'kernels/vector-add.c', 'kernels/vector-sum.c', 'cpu/threads.c',
  c_args: strict, include_directories: includes, override_options: ['optimization=3'])

backend_dep = declare_dependency(
  link_with: static_library('backend', 'backend.c', c_args: strict, dependencies: common_dep),
  dependencies: common_dep)

backends = {
  'cpu': {
    'library': static_library('cpu', 'cpu/cpu.c', 'cpu/plugin.c',
      c_args: strict, dependencies: backend_dep),
    'dependencies': [backend_dep, declare_dependency(link_with: native_kernels)],
  },
}

opencl_dep = dependency('OpenCL', required: get_option('opencl'))
if opencl_dep.found()
  backends += {
    'opencl': {
      'library': static_library('opencl',
        'opencl/commands.c', 'opencl/devices.c', 'opencl/errors.c', 'opencl/memory.c',
        'opencl/opencl.c', 'opencl/program.c', 'opencl/queues.c', 'opencl/signature.c',
        c_args: strict, dependencies: [backend_dep, opencl_dep]),
      'dependencies': [backend_dep, opencl_dep],
    },
  }
endif

cuda_root = get_option('toolkit')
nvcc = find_program(cuda_root == '' ? 'nvcc' : cuda_root / 'bin/nvcc', required: false)
if cuda_root == ''
  beside_nvcc = nvcc.found() ? fs.parent(fs.parent(nvcc.full_path())) : ''
  cuda_root = fs.exists(beside_nvcc + '/include/nvrtc.h') ? beside_nvcc : '/usr/local/cuda'
endif
cuda_libraries = cuda_root / (fs.is_dir(cuda_root / 'lib64') ? 'lib64' : 'lib')
cuda_flags = ['-DGB_CUDA_INCLUDE="@0@"'.format(cuda_root / 'include')]
if cuda_root != '/usr'
  cuda_flags += ['-isystem', cuda_root / 'include']
endif
cuda_option = get_option('cuda').require(
  cc.has_header_symbol('cuda_runtime_api.h', 'cudaLibraryLoadData', args: cuda_flags),
  error_message: 'the CUDA toolkit, 12.8 or later, is not in ' + cuda_root)
cudart_dep = cc.find_library('cudart', dirs: cuda_libraries, required: cuda_option)
nvrtc_dep = cc.find_library('nvrtc', dirs: cuda_libraries, required: cuda_option)
if cudart_dep.found() and nvrtc_dep.found()
  backends += {
    'cuda': {
      'library': static_library('cuda',
        'cuda/check.c', 'cuda/cuda.c', 'cuda/nvrtc.c', 'cuda/program.c', 'cuda/staging.c',
        'cuda/streams.c',
        c_args: strict + cuda_flags, dependencies: backend_dep),
      'dependencies': [backend_dep, cudart_dep, nvrtc_dep],
      'rpath': cuda_libraries,
    },
  }
endif
