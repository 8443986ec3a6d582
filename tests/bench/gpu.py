#!/usr/bin/python3
"""Measures tpk-sim on generated GPU traces: its speed on each preset, and its peak memory with
every warp slot of an H100 holding a long warp. The exit status is 1 if that misses its target.
"""
import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from core import RESIDENT_WARPS, run

MEMORY_TARGET = 256
PRESETS = ["v100", "rtx2060", "rtx3070", "a100", "h100"]


def generate(shape: str, seed: int, *options: object) -> None:
    Path("trace.tpk").unlink(missing_ok=True)
    run("generate", "-o", "trace.tpk", "--to", "tpk", "--shape", shape, "--seed", seed, *options)


def measure(name: str, runs: int, *options: object) -> float:
    """Returns the peak memory."""
    best = min(run("tpk-sim", "trace.tpk", "-j", 1, "--format", "accelsim", "--stats", "out.json",
                   "-f", *options) for _ in range(runs))
    totals = json.loads(Path("out.json").read_text())["dumps"][-1]["stats"]
    instructions = totals["gpu.warpInsts"]
    sectors = totals["gpu.l1.accesses"] + totals["gpu.l1.skipped"]
    print(f"{name:26} {instructions / best.cpu / 1e6:5.2f} M warp instructions/s "
          f"{sectors / best.cpu / 1e6:5.2f} M sectors/s {best.mebibytes:6.1f} MiB", flush=True)
    return best.mebibytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folders = [str(options.build.resolve() / name) for name in ("cmd", "tests")]
    os.environ["PATH"] = os.pathsep.join([*folders, os.environ["PATH"]])
    peak = 0.0
    with tempfile.TemporaryDirectory(prefix="tracepack-bench-") as folder:
        os.chdir(folder)
        for shape in ("regular", "irregular"):
            generate(shape, options.seed, "--kernels", 8, "--blocks", 128)
            for preset in PRESETS:
                measure(f"{shape} on {preset}", options.runs, "--gpu", preset)
            generate(shape, options.seed, "--blocks", RESIDENT_WARPS // 8, "--length", "10K")
            peak = max(peak, measure(f"{shape}, long warps", 1, "--gpu", "h100",
                                     "-gpgpu_max_cycle", 100_000))
    return 0 if peak <= MEMORY_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
