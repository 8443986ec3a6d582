sim_sources += files('dram.c', 'dram_ranks.c', 'dram_scheduler.c', 'pcs.c', 'tags.c')
