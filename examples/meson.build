example_client = executable('sum', 'client/sum.c', dependencies: gpubridge_dep)

# The kernel file names its library by a relative path, so the two lie side by side.
example_plugin = shared_module('normalize', 'plugin/normalize.c', name_prefix: '',
  include_directories: includes, dependencies: cc.find_library('m'))
configure_file(input: 'plugin/normalize.kernel', output: 'normalize.kernel', copy: true)
