tpk-convert(1) "Tracepack" "Tracepack Manual"

# NAME

tpk-convert - pack simulator traces as .tpk, and export them again

# SYNOPSIS

*tpk-convert* _INPUT_... [*-o* _OUTPUT_] [*--to* _FORMAT_] [_OPTIONS_]

# DESCRIPTION

Converts a trace to one .tpk file, or to another format that can hold it. A raw
Accel-Sim trace is grouped on the way, so it needs no post-processor. Several
inputs are joined in order. To pack a program's kernels while it is traced, see
*tpk-trace --help*.

A file gets its name only when it is whole. Bad input, a full disk or Ctrl-C
leaves no output and harms no existing file.

The closing line gives the sizes, the ratio, the time, and the files in the
input's folder that were not packed.

# OPTIONS

*-o*, *--output* _OUTPUT_
	A file, a folder, or *-* for standard output. The default is the input's
	name plus .tpk, in the current folder.

*--to* _FORMAT_
	*tpk*, *accelsim* (a folder with kernelslist.g), *tracez* (the same for
	Accel-Sim 2.0), *gem5* (gzipped if the name ends in .gz), *gem5-text*,
	*gem5-packet* (packets, also of an instruction or elastic trace), *csv*
	(of a GPU trace, a file for each kernel), *proto*, *champsim*, *cloudsuite*,
	*drmemtrace* (a folder), *lackey*, *pinatrace*, *dinero*, *ramulator*,
	*ramulator-cpu*, *ramulator2*, *dramsim3* or *stl*. Without it, a format's
	own extension chooses it, and any other name gets a .tpk. One line says what
	the format cannot hold.

*--merge*
	Interleave the inputs by time.

*--clock* _FREQUENCY_
	Such as 2GHz; the default is 1GHz. Counts instructions or cycles as time,
	where the output needs a time that the input lacks.

*--best*
	Write a smaller .tpk, more slowly. One of events, such as ChampSim's, is
	also slower to read and to seek in.

*--compress* xz
	Write Accel-Sim kernels as .traceg.xz.

*-f*, *--force*
	Replace existing files, but never the input. In a folder, only the files
	being written are replaced, the list last.

# EXAMPLES

Pack an application, and get it back byte for byte:

```
tpk-convert traces/ -o app.tpk
tpk-convert app.tpk --to accelsim -o again/
```

Export four kernels as a folder that Accel-Sim runs:

```
tpk-convert app.tpk --kernel 2-5 --to accelsim --compress xz -o slice/
```
