library_sources += files('decode.c', 'encode.c', 'model.c')
