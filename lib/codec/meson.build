library_sources += files('format.c')
subdir('cpu')
subdir('threads')
