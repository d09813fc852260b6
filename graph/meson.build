graph_sources = files(
  'bind.c',
  'branches.c',
  'check.c',
  'link.c',
  'order.c',
  'parse.c',
  'times.c',
)
