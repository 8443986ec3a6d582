library_sources += files('addresses.c', 'insts.c', 'nodes.c', 'numbers.c', 'packets.c', 'sites.c')
