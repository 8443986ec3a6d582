# Each command is built in this folder, so that build/cmd holds all four. Its own folder sets
# `command_sources`, and may add to `command_deps`.
cli_includes = include_directories('.')
libcli = static_library('cli',
  files('common/console.c', 'common/json.c', 'common/layout.c', 'common/options.c',
        'common/paths.c', 'common/values.c'),
  dependencies: [tracepack_headers, jansson_headers])

# Loading shared libraries takes longer than converting a small trace.
links_statically = get_option('static_commands').require(
  get_option('b_sanitize') in ['none', ''] and not get_option('fuzz'),
  error_message: 'sanitizers need shared libraries')
archive_deps = [nanopb_dep, archive_dep, threads_dep, math_dep]
is_static = true
foreach name : ['lz4', 'zstd', 'csv', 'z', 'lzma', 'bz2', 'jansson']
  archive_deps += cc.find_library(name, static: true, required: links_statically)
  is_static = is_static and archive_deps[-1].found()
endforeach
static_libc = is_static and cc.links('int main(void) { return 0; }', args: ['-fPIE', '-static-pie'],
  name: 'a static C library')
cli_dep = declare_dependency(link_with: [libcli, libtracepack], include_directories: cli_includes,
  dependencies: [tracepack_headers, jansson_headers,
                 is_static ? archive_deps : [library_dependencies, jansson_dep]])

foreach command : ['convert', 'dump', 'analyze', 'sim']
  command_deps = []
  subdir(command)
  # tpk-sim loads libhdf5, which needs the shared C library.
  executable('tpk-' + command, command_sources, dependencies: [command_deps, cli_dep],
    link_args: static_libc and command != 'sim' ? '-static-pie' : [], install: true)
endforeach
