sim_sources = files(
  'stats/equation.c',
  'stats/registry.c',
  'stats/view.c',
)
sim_deps = [tracepack_dep]
foreach part : ['memory', 'gpu', 'gpu/config', 'cpu']
  if import('fs').exists(part / 'meson.build')
    subdir(part)
  endif
endforeach

sim_includes = include_directories('.')
libsim = static_library('tpksim', sim_sources,
  include_directories: sim_includes, dependencies: sim_deps)
sim_dep = declare_dependency(link_with: libsim,
  include_directories: sim_includes, dependencies: sim_deps)
