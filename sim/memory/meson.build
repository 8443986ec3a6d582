sim_sources += files('dram.c', 'tags.c')
