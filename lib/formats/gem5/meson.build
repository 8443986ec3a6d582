library_sources += files('format.c', 'names.c')
