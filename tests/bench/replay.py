#!/usr/bin/python3
"""Measures tpk-sim on gem5 traces: records a second of CPU time, and peak memory.

Takes traces in any form, or generates some, and replays them from a .tpk. The exit status is 1 if
elastic replay misses its target.
"""
import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from core import run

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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--shape", action="append", help="one that generate_gem5 lists")
    parser.add_argument("--records", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cmd:{build}/tests:{os.environ['PATH']}"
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
