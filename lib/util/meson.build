library_sources += files('arena.c', 'buffer.c', 'digits.c', 'emit.c', 'error.c',
  'function_name.c', 'hash.c', 'layout.c', 'map.c', 'pattern.c', 'pool.c', 'ranges.c', 'text.c')
