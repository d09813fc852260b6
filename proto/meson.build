# protobuf-c builds every C name from the package. The package is not on the wire, so the C code
# is generated from a copy with a short one: Pb__Job, not Gpubridge__V1__Job.
# A `definition` is bytes there, the same on the wire, so that a cached one is never decoded.
short_proto = custom_target(input: 'gpubridge.proto', output: 'gpubridge.proto', capture: true,
  command: [find_program('sed'), 's/^package .*;/package pb;/; s/Kernel definition/bytes definition/',
    '@INPUT@'])
generated = custom_target(input: short_proto, output: ['gpubridge.pb-c.c', 'gpubridge.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@OUTDIR@', '--c_out=@OUTDIR@', '@INPUT@'])
protobuf_dep = dependency('libprotobuf-c')
wire_dep = declare_dependency(
  link_with: static_library('wire', generated, dependencies: protobuf_dep),
  sources: generated[1],
  dependencies: protobuf_dep)

proto_sources = files(
  'address.c',
  'frame.c',
  'npy.c',
  'pump.c',
  'stream.c',
  'types.c',
  'wire.c',
)
