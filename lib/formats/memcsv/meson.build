library_sources += files('counter.c', 'format.c')
