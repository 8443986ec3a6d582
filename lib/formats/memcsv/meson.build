library_sources += files('cells.c', 'format.c', 'layout.c', 'row.c', 'sink.c', 'source.c')
