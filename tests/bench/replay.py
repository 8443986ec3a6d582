#!/usr/bin/python3
"""Measures tpk-sim on gem5 traces: records a second of CPU time, and peak memory.

Takes traces in any form, or generates some, and replays them from a .tpk. The exit status is 1 if
elastic replay misses its target.
"""
import json
import os
import sys
import tempfile
from pathlib import Path

from core import run
from gem5 import parse_options

TARGET = 10
SHAPES = ["elastic-cached", "elastic-program", "elastic-chain", "packet-fetch", "packet-strided",
          "packet-random"]
SYSTEMS: dict[str, list[str]] = {"default": [], "with L2": ["--l2cache"],
                                 "ROB 512": ["--rob-size=512", "--window-size=1536"]}


def measure(name: str, trace: object, runs: int) -> bool:
    run("tpk-convert", trace, "-o", "trace.tpk", "-f")
    run("tpk-dump", "trace.tpk", "--check", "--format", "json", output="totals.json")
    totals = json.loads(Path("totals.json").read_text())
    is_elastic = "node" in totals["holds"]
    is_met = True
    for system, flags in list(SYSTEMS.items())[:3 if is_elastic else 2]:
        best = min(run("tpk-sim", "trace.tpk", "-j", 1, *flags) for _ in range(runs))
        rate = totals["records"] / best.cpu / 1e6
        is_missed = is_elastic and rate < TARGET
        is_met &= not is_missed
        print(f"{name:20} {system:8} {rate:6.1f} M records/s {best.mebibytes:6.1f} MiB",
              "MISSED" * is_missed, flush=True)
    return is_met


def main() -> int:
    options = parse_options(__doc__, 2_000_000)
    with tempfile.TemporaryDirectory(prefix="tracepack-bench-") as folder:
        os.chdir(folder)
        met = [measure(trace.name, trace, options.runs) for trace in options.traces]
        for shape in options.shape or ([] if options.traces else SHAPES):
            run("generate_gem5", shape, options.records, "generated.tpk", "tpk", options.seed)
            met.append(measure(shape, "generated.tpk", options.runs))
            os.remove("generated.tpk")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
