library_sources += files('adjust.c', 'binary_sink.c', 'binary_source.c', 'cells.c', 'decode.c',
  'decode_canonical.c', 'encode.c', 'fields.c', 'format.c', 'header.c', 'losses.c', 'names.c',
  'parents.c', 'parse.c', 'settings.c', 'sink.c', 'source.c', 'text_sink.c', 'text_source.c')
