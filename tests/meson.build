# Tests, fuzz targets and benchmarks are found by their names; see README.md.
found = {}
foreach kind, pattern : {'support': 'support/*.c', 'checks': 'unit/*/*.c property/*.c',
                         'fuzzers': 'fuzz/fuzz_*.c', 'benchmarks': 'bench/bench_*.c',
                         'scripts': 'cli/test_*.py'}
  found += {kind: run_command(find_files, meson.current_source_dir(), pattern,
    check: true).stdout().split()}
endforeach

check_dep = dependency('check', required: get_option('fuzz'), disabler: true)
product_deps = [tracepack_dep, sim_dep]
support_dep = declare_dependency(
  link_with: static_library('support', found['support'], dependencies: [tracepack_dep, check_dep],
    build_by_default: false),
  include_directories: include_directories('.'),
  dependencies: [product_deps, jansson_dep])
test_environment = {'TRACEPACK_BUILD': meson.project_build_root(),
  'TRACEPACK_SOURCE': meson.project_source_root()}

foreach source : found['checks']
  folder = fs.parent(source)
  if fs.name(source).startswith('test_')
    sources = [source]
    foreach helper : found['checks']
      if fs.parent(helper) == folder and not fs.name(helper).startswith('test_')
        sources += helper
      endif
    endforeach
    name = fs.name(folder) + '_' + fs.stem(source).substring(5)
    test(name, executable('test_' + name, sources, dependencies: [support_dep, check_dep]),
      suite: source.split('/')[0], env: test_environment, timeout: 600)
  endif
endforeach

foreach source : found['fuzzers']
  name = fs.stem(source)
  if get_option('fuzz')
    executable(name, source, dependencies: support_dep, link_args: '-fsanitize=fuzzer')
  else
    test(name, executable(name, source, 'fuzz/replay.c', dependencies: support_dep),
      args: meson.current_source_dir() / 'fuzz/seeds' / name.substring(5), suite: 'fuzz',
      timeout: 600)
  endif
endforeach

executable('generate', 'bench/generator/main.c', 'bench/generator/program.c',
  'bench/generator/text.c', 'bench/generator/warp.c', dependencies: tracepack_dep)
executable('generate_gem5', 'bench/generate_gem5.c', dependencies: support_dep)
executable('invent', 'invent_main.c', 'property/invent.c', dependencies: support_dep)
foreach source : found['benchmarks']
  executable(fs.stem(source), source, dependencies: support_dep)
endforeach

# The system's Python comes first: it is the one that sees the distribution's packages.
python = find_program('/usr/bin/python3', 'python3', required: false, disabler: true)
foreach script : found['scripts']
  script_environment = test_environment
  if script == 'cli/test_python.py' and get_option('b_sanitize').contains('address')
    # Python loads the sanitized module itself, and never frees all of its own memory.
    runtime = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true)
    script_environment += {'LD_PRELOAD': runtime.stdout().strip(), 'ASAN_OPTIONS': 'detect_leaks=0'}
  endif
  test('cli_' + fs.stem(script).substring(5), python, args: ['-m', 'pytest', '-q', files(script)],
    suite: 'cli', env: script_environment, timeout: 900)
endforeach
