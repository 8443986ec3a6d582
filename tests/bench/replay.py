#!/usr/bin/python3
"""Measures tpk-sim on generated gem5 traces: records a second of CPU time, and peak memory.

The exit status is 1 if elastic replay from a .tpk misses its target.
"""
import argparse
import os
import sys
import tempfile
from pathlib import Path

from core import run

TARGET = 10
SHAPES = ["elastic-program", "elastic-chain", "packet-fetch", "packet-strided", "packet-random"]
SYSTEMS = {"default": [], "with L2": ["--l2cache"], "ROB 512": ["--rob-size=512", "--window-size=1536"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--records", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    build = options.build.resolve()
    missed = 0
    with tempfile.TemporaryDirectory(prefix="tracepack-bench-") as folder:
        os.chdir(folder)
        for shape in SHAPES:
            trace = f"{shape}.tpk"
            run(build / "tests/generate_gem5", shape, options.records, trace, "tpk", options.seed)
            is_elastic = shape.startswith("elastic")
            for system, flags in list(SYSTEMS.items())[:3 if is_elastic else 2]:
                best = min(run(build / "cmd/tpk-sim", trace, "-j", 1, *flags)
                           for _ in range(options.runs))
                rate = options.records / best.cpu / 1e6
                is_missed = is_elastic and rate < TARGET
                missed += is_missed
                print(f"{shape:16} {system:8} {rate:6.1f} M records/s {best.mebibytes:6.1f} MiB",
                      "MISSED" * is_missed, flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
