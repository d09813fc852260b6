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
  'kernels/dot.cu',
  'kernels/dot.kernel',
  'kernels/matmul-cpu.cl',
  'kernels/matmul.cl',
  'kernels/matmul.cu',
  'kernels/matmul.kernel',
  'kernels/reduce-cpu.cl',
  'kernels/reduce.cl',
  'kernels/reduce.cuh',
  'kernels/saxpy-cpu.cl',
  'kernels/saxpy.cl',
  'kernels/saxpy.cu',
  'kernels/saxpy.kernel',
  'kernels/terms.clh',
  'kernels/vector-add-cpu.cl',
  'kernels/vector-add.cl',
  'kernels/vector-add.cu',
  'kernels/vector-add.kernel',
  'kernels/vector-sum.cu',
  'kernels/vector-sum.kernel',
)

# A BLAS library is loaded when it is first needed, so the build takes only its header.
openblas_dep = dependency('openblas', required: get_option('openblas'))
has_clblast = cc.has_header('clblast_c.h', required: get_option('clblast'))

# Optimized in every build type: these loops rely on the vectorizer.
native_kernels = static_library('native-kernels',
  'kernels/matmul.c', 'kernels/native.c', 'kernels/reduce.c', 'kernels/saxpy.c',
  'kernels/vector-add.c', 'cpu/threads.c',
  c_args: strict + (openblas_dep.found() ? ['-DGB_HAVE_OPENBLAS'] : []),
  dependencies: openblas_dep.partial_dependency(compile_args: true).as_system(),
  include_directories: includes, override_options: ['optimization=3'])

backend_dep = declare_dependency(
  link_with: static_library('backend', 'backend.c', 'toolchain.c',
    c_args: strict, dependencies: common_dep),
  dependencies: common_dep)

emulation_headers = custom_target(output: 'emulation_headers.c',
  input: files(
    'cpu/cuda/atomics.hpp',
    'cpu/cuda/block.hpp',
    'cpu/cuda/half.hpp',
    'cpu/cuda/intrinsics.hpp',
    'cpu/cuda/launch.hpp',
    'cpu/cuda/module.h',
    'cpu/cuda/prelude.hpp',
    'cpu/cuda/vectors.hpp',
    'cpu/cuda/warp.hpp',
  ),
  command: [embed, 'gb_emulation_headers', '@OUTPUT@', '@INPUT@'])

backends = {
  'cpu': {
    'library': static_library('cpu',
      'cpu/cpu.c', 'cpu/emulation.c', 'cpu/plugin.c', 'cpu/translate.c', emulation_headers,
      c_args: strict, dependencies: backend_dep),
    'dependencies': [backend_dep, declare_dependency(link_with: native_kernels)],
  },
}

opencl_dep = dependency('OpenCL', required: get_option('opencl'))
if opencl_dep.found()
  opencl_core = static_library('opencl-core',
    'opencl/blas.c', 'opencl/commands.c', 'opencl/devices.c', 'opencl/errors.c', 'opencl/memory.c',
    'opencl/pace.c', 'opencl/program.c', 'opencl/queues.c', 'opencl/signature.c', 'opencl/twin.c',
    c_args: strict + (has_clblast ? ['-DGB_HAVE_CLBLAST'] : []),
    dependencies: [backend_dep, opencl_dep])
  foreach name : ['opencl', 'oclgrind']
    backends += {
      name: {
        'library': static_library(name, 'opencl' / name + '.c',
          c_args: strict, dependencies: [backend_dep, opencl_dep]),
        'dependencies': [declare_dependency(link_with: opencl_core), backend_dep, opencl_dep],
      },
    }
  endforeach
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
has_cublas = false
if cudart_dep.found() and nvrtc_dep.found()
  has_cublas = cc.has_header('cublas_v2.h', args: cuda_flags, required: get_option('cublas'))
  nvrtc_headers = custom_target(input: 'cuda/libc.cuh', output: 'nvrtc_headers.c',
    command: [embed, 'gb_nvrtc_headers', '@OUTPUT@', '@INPUT@'])
  backends += {
    'cuda': {
      'library': static_library('cuda',
        'cuda/blas.c', 'cuda/check.c', 'cuda/compile.c', 'cuda/cuda.c', 'cuda/nvcc.c',
        'cuda/nvrtc.c', 'cuda/program.c', 'cuda/staging.c', 'cuda/streams.c', nvrtc_headers,
        c_args: strict + cuda_flags + (has_cublas ? ['-DGB_HAVE_CUBLAS'] : []),
        dependencies: backend_dep),
      'dependencies': [backend_dep, cudart_dep, nvrtc_dep],
      'rpath': cuda_libraries,
    },
  }
endif
