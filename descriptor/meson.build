descriptor_sources = files(
  'binding.c',
  'criteria.c',
  'descriptor.c',
  'draft.c',
  'expr.c',
  'geometry.c',
  'implementation.c',
  'include.c',
  'kernel_file.c',
  'lexer.c',
  'outline.c',
  'param.c',
)
