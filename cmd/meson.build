# Each command is built in this folder, so that build/cmd holds all four. Its own folder sets
# `command_sources`, and may add to `command_deps`.
cli_includes = include_directories('.')
libcli = static_library('cli',
  files('common/console.c', 'common/json.c', 'common/layout.c', 'common/options.c',
        'common/paths.c', 'common/values.c'),
  dependencies: [tracepack_dep, jansson_dep])
cli_dep = declare_dependency(link_with: libcli, include_directories: cli_includes,
  dependencies: tracepack_dep)

foreach command : ['convert', 'dump', 'analyze', 'sim']
  if import('fs').exists(command / 'meson.build')
    command_deps = [cli_dep]
    subdir(command)
    executable('tpk-' + command, command_sources, dependencies: command_deps, install: true)
  endif
endforeach
