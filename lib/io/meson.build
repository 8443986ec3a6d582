linked_dependencies += [dependency('zlib'), dependency('liblzma')]
library_sources += files(
  'decompress.c',
  'destination.c',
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
