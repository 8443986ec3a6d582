sim_sources += files(
  'accelsim.c', 'csv.c', 'equation.c', 'file.c', 'hdf5/library.c',
  'hdf5/store.c', 'hdf5/writer.c', 'json.c', 'number.c', 'origin.c', 'registry.c',
  'report/report.c', 'results.c', 'text.c', 'view.c')

foreach name, sources : {
  'style': files('report/page.css'),
  'script': files('report/widgets.js', 'report/timeline.js', 'report/flow.js', 'report/page.js'),
}
  sim_sources += custom_target(input: sources, output: 'report_' + name + '.c', capture: true,
    command: [find_program('report/embed'), 'stats_report_' + name, '@INPUT@'])
endforeach

# libhdf5 is loaded at run time, by the name that the linker would have recorded.
hdf5_dep = dependency('hdf5', language: 'c', method: 'pkg-config')
hdf5_soname = cc.run('''
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <hdf5.h>
  #include <stdio.h>
  int main(void)
  {
      Dl_info found;
      return H5open() < 0 || !dladdr(dlsym(RTLD_NEXT, "H5open"), &found) || puts(found.dli_fname) < 0;
  }''', dependencies: [hdf5_dep, dl_dep], name: 'the name of libhdf5').stdout().strip()
assert(hdf5_soname != '', 'cannot find the shared libhdf5')
hdf5_args = '-DSIM_HDF5_SONAME="@0@"'.format(import('fs').name(hdf5_soname))
sim_deps += [jansson_headers, dl_dep,
  hdf5_dep.partial_dependency(compile_args: true, includes: true).as_system()]
