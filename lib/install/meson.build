# What other programs build against. The commands link the internal archive instead, so that they
# start quickly and run from any prefix.
shared_library('tracepack', link_whole: libtracepack, dependencies: library_dependencies,
  link_args: '-Wl,--exclude-libs,libprotobuf-nanopb.a:libarchive.a',
  version: meson.project_version(), install: true)

# A second copy of nanopb, perhaps with other field sizes, must not meet ours in a user's program.
archives = []
foreach name : ['libprotobuf-nanopb.a', 'libarchive.a']
  archives += run_command(cc.cmd_array(), '-print-file-name=' + name, check: true).stdout().strip()
endforeach
custom_target('sealed archive', input: libtracepack, output: 'libtracepack.a',
  command: [find_program('seal-archive'), '@OUTPUT@', '@INPUT@', archives],
  install: true, install_dir: get_option('libdir'))

install_subdir('../include', install_dir: get_option('includedir'), strip_directory: true)

import('pkgconfig').generate(name: 'tracepack',
  description: 'Read and write simulator traces as one stream of records',
  libraries: ['-L${libdir}', '-ltracepack'],
  libraries_private: [linked_dependencies, '-Wl,--gc-sections'],
  variables: ['schemadir=' + '${prefix}' / schema_dir])
