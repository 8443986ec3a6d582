sim_sources += files('cache.c', 'config.c', 'config_ini.c', 'core.c', 'crossbar.c', 'engine.c',
  'graph.c', 'ini.c', 'main_memory.c', 'model.c', 'options.c', 'player.c', 'statistics.c',
  'topology.c', 'values.c')
