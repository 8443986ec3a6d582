#!/usr/bin/python3
"""Measures what statistics cost: 1,000 dumps in each format, the report, and start-up.

Times are seconds of CPU time, the best of several runs. The exit status is 1 if a target is missed.
"""
import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from core import run

MOST_SECONDS = 0.5  # for 1,000 dumps
FORMATS = ("h5", "json", "csv", "txt")


def measure(name: str, arguments: list[object], dumps: int, runs: int) -> bool:
    def seconds(*more: object) -> float:
        return min(run("tpk-sim", *arguments, "-q", "-f", *more).cpu for _ in range(runs))

    run("tpk-sim", *arguments, "-q", "-f", "--stats", "out.json")
    cycles = json.loads(Path("out.json").read_text())["dumps"][-1]["cycle"]
    base = seconds()
    added = [seconds("--stats", f"out.{kind}", "--stats-interval", cycles // dumps) - base
             for kind in FORMATS]
    is_met = max(added) < MOST_SECONDS * dumps / 1000
    cells = [f"{time:5.2f} s {os.path.getsize(f'out.{kind}') / 1e6:5.1f} MB"
             for kind, time in zip(FORMATS, added)]
    print(f"{name:12} {base:5.2f} s", *cells, f"{seconds('--report', 'out.html') - base:5.2f} s",
          *([] if is_met else ["MISSED"]), sep="   ", flush=True)
    return is_met


def measure_small_runs() -> None:
    tiny = ["--to", "tpk", "--blocks", 1, "--warps", 1, "--length", 10]
    run("generate", "-o", "one.tpk", *tiny)
    run("generate", "-o", "10000.tpk", *tiny, "--kernels", 10000)
    print("\nKernels of one short warp")
    for runs, arguments in [(50, "--version"), (50, "one.tpk"), (50, "one.tpk --stats out.json"),
                            (50, "one.tpk --stats out.h5"), (3, "10000.tpk"),
                            (3, "10000.tpk --format accelsim")]:
        best = min(run("tpk-sim", "-q", "-f", *arguments.split()).cpu for _ in range(runs))
        print(f"tpk-sim {arguments:30} {1000 * best:6.1f} ms", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--dumps", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cmd:{build}/tests:{os.environ['PATH']}"
    print(f"Added by {options.dumps} dumps, and by the report")
    print(f"{'':12} {'run':>7}", *(f"{'.' + kind:>16}" for kind in FORMATS), " report", sep="   ")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Every SM is busy, and the run is short so that its own noise is small.
        run("generate", "-o", "gpu.tpk", "--to", "tpk", "--blocks", 132, "--warps", 1,
            "--length", 3000)
        run("generate_gem5", "elastic-program", 500_000, "cpu.tpk", "tpk", 1)
        cases: dict[str, list[object]] = {
            gpu: ["gpu.tpk", "--gpu", gpu, "-gpgpu_kernel_launch_latency", 0]
            for gpu in ("v100", "a100", "h100")}
        cases["CPU with L2"] = ["cpu.tpk", "--l2cache"]
        met = [measure(name, case, options.dumps, options.runs) for name, case in cases.items()]
        measure_small_runs()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
