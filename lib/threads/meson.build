library_sources += files('counter.c', 'grouped.c', 'lanes.c', 'op_classes.c', 'table.c', 'warps.c')
