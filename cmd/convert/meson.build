command_sources = files('main.c', 'output_name.c')
