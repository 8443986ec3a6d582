library_sources = []
# What a user of the installed static library must link as well.
linked_dependencies = [threads_dep, math_dep, dl_dep, lz4_dep, zstd_dep, csv_dep]
foreach part : ['util', 'io', 'codec', 'gpu', 'threads', 'analysis', 'formats/accelsim', 'formats/gem5',
                'formats/memcsv', 'formats/proto']
  subdir(part)
endforeach

library_dependencies = linked_dependencies + [nanopb_dep, xxhash_headers, archive_dep]
library_includes = include_directories('include', '.')
libtracepack = static_library('tracepack', library_sources, schema_sources,
  include_directories: [library_includes, schema_includes],
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden')
tracepack_dep = declare_dependency(link_with: libtracepack, sources: schema_headers,
  include_directories: [library_includes, schema_includes], dependencies: library_dependencies)
