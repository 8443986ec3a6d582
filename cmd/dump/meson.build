command_sources = files('filter.c', 'gpu_rows.c', 'main.c', 'printer.c', 'row.c', 'source_text.c',
  'stream_rows.c', 'summary.c', 'totals.c', 'walk.c')
