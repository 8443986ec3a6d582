tpk-sim(1) "Tracepack" "Tracepack Manual"

# NAME

tpk-sim - simulate a GPU trace, or replay a gem5 trace

# SYNOPSIS

*tpk-sim* _INPUT_ [_OPTIONS_] [*-config* _FILE_]... [*-*_OPTION_ _VALUE_]...

*tpk-sim* *-trace* _INPUT_ [*-config* _FILE_]... [*-*_OPTION_ _VALUE_]...

# DESCRIPTION

Simulates a GPU trace or a per-thread CSV on a GPU, or replays a gem5 trace on
a CPU's caches and memory. It takes any format that *tpk-convert*(1) reads.

# OPTIONS

*--gpu* _PRESET_
	*v100*, *rtx2060*, *rtx3070*, *a100* or *h100*. The default goes by the
	trace's SM version.

*--format* pretty|accelsim
	Print tables, or Accel-Sim's lines after each kernel.

*--top* _N_
	Show the _N_ costliest instructions. The default is 10.

*--print-config*
	Show the options in force, and exit.

*--print-counters*
	Define every counter, and exit.

## Files

A statistics file's extension gives its format: .json, .csv, .h5, or .txt for
gem5's layout.

*--stats* _FILE_
	Dump all counters after each kernel and at the end. Can be repeated.

*--stats-interval* _CYCLES_
	Also dump this often.

*--stats-reset*
	Each dump but the last counts from the one before.

*--by-kernel* _FILE_
	Write each kernel's own counters.

*--by-stream* _FILE_
	Write each stream's counters.

*--by-pc* _FILE_
	Write each instruction's counters, costliest first.

*--report* _FILE.html_
	Write a page of charts that needs no network.

*--log-accesses* _FILE_
	Write every cache lookup, as CSV.

*-f*, *--force*
	Replace existing files.

## Sweeps

*--sweep* _OPTION_=_VALUE_
	Run every combination. Several values of one option are alternatives.

*--shard* _I_/_N_
	Run the _I_-th of _N_ shares of a sweep, counted from 1.

## Accel-Sim's options

A later setting wins.

*-trace* _INPUT_
	Accel-Sim's own call. It implies *--format accelsim*.

*-config* _FILE_
	A gpgpusim.config or trace.config. Can be repeated.

*-OPTION* _VALUE_
	Any option of those files, such as *-gpgpu\_l1\_latency 30*.

## Replay of gem5 traces

*--print-config* lists these and the rarer options. A cache of size 0 is left
out.

*--gem5-config* _FILE_
	Take the system from a gem5 config.ini.

*--inst-trace-file* _FILE_
	A fetch trace to replay beside an elastic trace.

*--cpu-clock* _FREQUENCY_, *--sys-clock* _FREQUENCY_
	The clocks of the CPU with its caches (2GHz), and of the memory bus (1GHz).

*--rob-size* _N_, *--load-buffer-size* _N_, *--store-buffer-size* _N_
	Entries of the reorder buffer (40), and loads (16) and stores (16) in
	flight.

*--freq-multiplier* _X_
	Divide compute delays by _X_ (1.0).

*--cacheline-size* _N_
	Bytes in a cache line (64).

*--l1i-size* _SIZE_, *--l1i-assoc* _N_
	The L1I's size (32KiB) and ways (2).

*--l1d-size* _SIZE_, *--l1d-assoc* _N_
	The L1D's size (64KiB) and ways (2).

*--l2cache*
	Add an L2, as any of its options does.

*--l2-size* _SIZE_, *--l2-assoc* _N_
	The L2's size (2MiB) and ways (8).

*--mem-type* _TYPE_
	*DDR3\_1600\_8x8* (the default), *DDR4\_2400\_8x8* or *SimpleMemory*.

*--mem-channels* _N_
	Memory channels (1).

# EXAMPLES

Simulate on an A100 with a report, then compare two L1 latencies:

```
tpk-sim app.tpk --gpu a100 --report app.html
tpk-sim app.tpk --sweep=gpgpu_l1_latency={20,40} --stats sweep.csv
```
