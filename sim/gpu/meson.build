sim_sources += files(
  'counters.c', 'heap.c', 'kernel.c', 'model.c', 'notices.c', 'ops.c', 'tally.c',
  'memory/address.c', 'memory/cache.c', 'memory/channel.c', 'memory/crossbar.c', 'memory/memory.c',
  'memory/slice.c',
  'sm/access.c', 'sm/core.c', 'sm/l1.c', 'sm/memory_unit.c', 'sm/sm.c', 'sm/warp.c')
