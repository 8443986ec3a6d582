library_sources += files('decode.c', 'encode.c', 'extra.c', 'model.c')
