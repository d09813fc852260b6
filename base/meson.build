base_sources = files(
  'arena.c',
  'encoding.c',
  'error.c',
  'file.c',
  'hash.c',
  'ini.c',
  'map.c',
  'text.c',
  'units.c',
  'vec.c',
)
