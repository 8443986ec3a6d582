library_sources += files('arena.c', 'buffer.c', 'dynamic.c', 'error.c', 'hash.c', 'map.c', 'pool.c',
  'record.c', 'slab.c', 'text.c')
