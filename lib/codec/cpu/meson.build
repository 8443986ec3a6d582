library_sources += files('models.c')
