check_dep = dependency('check', required: false, disabler: true)
foreach area : ['util', 'codec', 'io', 'accelsim', 'gem5', 'memcsv', 'analysis', 'gpu', 'config',
                'cpu', 'stats', 'proto']
  if fs.exists('unit' / area / 'meson.build')
    subdir('unit' / area)
  endif
endforeach
