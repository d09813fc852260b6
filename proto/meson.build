# protobuf-c builds every C name from the package. The package is not on the wire, so the C code is
# generated from copies with short ones: Pb__Job, not Gpubridge__V1__Job. A `definition` is bytes
# there, the same on the wire, so that a cached one is never decoded.
protoc = find_program('protoc-c')
generated = {}
descriptor_sets = []
foreach name, package : {
  'gpubridge': 'pb', 'inference': 'oip', 'health': 'health', 'reflection': 'reflection'}
  short = custom_target(input: name + '.proto', output: name + '.proto', capture: true,
    command: [find_program('sed'),
      's/^package .*;/package @0@;/; s/Kernel definition/bytes definition/'.format(package),
      '@INPUT@'])
  generated += {name: custom_target(input: short, output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [protoc, '--proto_path=@OUTDIR@', '--c_out=@OUTDIR@', '@INPUT@'])}
  descriptor_sets += custom_target(input: name + '.proto', output: name + '.proto.set',
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--descriptor_set_out=@OUTPUT@',
      name + '.proto'])
endforeach

protobuf_dep = dependency('libprotobuf-c')
wire_dep = declare_dependency(
  link_with: static_library('wire', generated['gpubridge'], dependencies: protobuf_dep),
  sources: generated['gpubridge'][1],
  dependencies: protobuf_dep)
standard_protocols_dep = declare_dependency(
  link_with: static_library('standard-protocols',
    generated['inference'], generated['health'], generated['reflection'],
    dependencies: protobuf_dep),
  sources: [generated['inference'][1], generated['health'][1], generated['reflection'][1]])

proto_sources = files(
  'address.c',
  'envelope_pack.c',
  'envelope_unpack.c',
  'frame.c',
  'json.c',
  'npy.c',
  'pump.c',
  'stream.c',
  'types.c',
  'wire.c',
)
