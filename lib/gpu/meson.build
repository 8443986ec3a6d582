library_sources += files('classify.c', 'coalesce.c')
