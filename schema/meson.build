protoc = find_program('protoc')
nanopb_plugin = find_program('protoc-gen-nanopb', dirs: ['/usr/bin'])

schema_dir = get_option('datadir') / 'tracepack/schema'
schema_sources = []
schema_headers = []
foreach name : ['tpk', 'gem5', 'records']
  generated = custom_target(name + '.pb',
    input: name + '.proto',
    output: [name + '.pb.c', name + '.pb.h'],
    depend_files: name + '.options',
    command: [protoc, '--plugin=protoc-gen-nanopb=' + nanopb_plugin.full_path(),
      '--proto_path=@CURRENT_SOURCE_DIR@', '--nanopb_opt=-I@CURRENT_SOURCE_DIR@',
      '--nanopb_out=@OUTDIR@', '@INPUT@'])
  schema_sources += generated
  schema_headers += generated[1]
  install_data(name + '.proto', install_dir: schema_dir)
endforeach
schema_includes = include_directories('.')
