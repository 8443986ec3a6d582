#!/usr/bin/python3
"""Measures gem5 traces as .tpk beside gzip and xz, and the speed of converting them.

Takes traces in gem5's binary form, or generates one of each shape. Speeds are in millions of
records for each second of CPU time, the best of several runs on one thread. The exit status is 1 if
a target is missed. --runs 0 measures sizes only.
"""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from core import run

LEAST_PRINT_SPEED = 25
LEAST_CONVERT_SPEED = 5
LEAST_TIMED_RECORDS = 200_000  # below this, the time is mostly start-up
HEADING = (f"{'':22} {'records':>9} {'.tpk bytes':>10} {'.gz/.tpk':>9} {'xz/.tpk':>9}"
           f" {'.tpk>text':>9} {'.gz>.tpk':>9} {'.gz>text':>9}")


def measure(name: str, source: object, runs: int) -> bool:
    def speed(*command: object) -> float:
        return records / min(run(*command, "-j", 1).cpu for _ in range(runs)) / 1e6

    run("tpk-convert", source, "-o", "trace.tpk", "-f")
    run("tpk-dump", "trace.tpk", "--format", "text", output="trace.txt")
    run("xz", "-1", "-T1", "-c", "trace.txt", output="trace.xz")
    if not str(source).endswith(".gz"):
        run("gzip", "-nc", source, output="trace.gz")
        source = "trace.gz"
    with open("trace.txt", "rb") as text:
        records = sum(1 for _ in text)
    size = os.path.getsize("trace.tpk")
    figures = [os.path.getsize(str(source)) / size, os.path.getsize("trace.xz") / size]
    is_met = min(figures) > 1
    if runs > 0 and records >= LEAST_TIMED_RECORDS:
        printing = speed("tpk-dump", "trace.tpk", "--format", "text")
        converting = [speed("tpk-convert", source, "-o", "trace.tpk", "-f"),
                      speed("tpk-dump", source, "--format", "text")]
        is_met &= printing >= LEAST_PRINT_SPEED and min(converting) >= LEAST_CONVERT_SPEED
        figures += [printing, *converting]
    print(f"{name:22} {records:9} {size:10}", *(f"{figure:9.2f}" for figure in figures),
          *([] if is_met else ["MISSED"]), flush=True)
    return is_met


def parse_options(description: str, records: int) -> argparse.Namespace:
    """Also puts the build's programs on the path."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("traces", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--shape", action="append", help="one that generate_gem5 lists")
    parser.add_argument("--records", type=int, default=records)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cmd:{build}/tests:{os.environ['PATH']}"
    return options


def main() -> int:
    options = parse_options(__doc__, 1_000_000)
    listed = subprocess.run(["generate_gem5"], capture_output=True, text=True, check=True).stdout
    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        met = [measure(trace.name, trace, options.runs) for trace in options.traces]
        for shape in options.shape or ([] if options.traces else listed.split()):
            run("generate_gem5", shape, options.records, "generated.gz", "gem5", options.seed)
            met.append(measure(shape, "generated.gz", options.runs))
            os.remove("generated.gz")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
