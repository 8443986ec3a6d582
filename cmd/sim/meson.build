command_sources = files('main.c', 'options.c', 'tables.c')
command_deps += sim_dep
