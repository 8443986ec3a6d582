# Only gzip input needs it; see gzip.c.
linked_dependencies += dependency('zlib')
library_sources += files(
  'destination.c',
  'gzip.c',
  'input.c',
  'libarchive.c',
  'order.c',
  'output.c',
  'reader.c',
  'select.c',
  'selector.c',
  'spool.c',
  'table.c',
  'temp.c',
  'unarchive.c',
  'writer.c',
)
