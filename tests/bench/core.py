#!/usr/bin/python3
"""Measures Tracepack on generated traces, beside xz, and prints each figure beside its target.

Times are the best of several runs: CPU time, except for threads and seeks. The exit status is 1 if
a target is missed.
"""
import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

RESIDENT_WARPS = 8448

# Runs in a process of its own, so that NumPy does not count toward other figures' memory.
PYTHON_SCRIPT = """
import sys, time, numpy, tracepack
trace = tracepack.open(sys.argv[1])
start = time.process_time()
if sys.argv[2] == "objects":
    count = sum(1 for record in trace)
else:
    count = sum(len(batch["pc"]) for batch in trace.batches(per=sys.argv[2]))
print(count / (time.process_time() - start) / 1e6)
"""


class Run(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


def run(*command: object, stdin: IO[bytes] | None = None, output: str = os.devnull) -> Run:
    words = list(map(str, command))
    with open(output, "wb") as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = status
        stderr.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(words)} failed: {stderr.read().decode()}")
    return Run(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


class Bench:
    def __init__(self, options: argparse.Namespace, shape: str):
        self.options = options
        self.shape = shape
        self.missed = 0

    def best(self, *command: object, output: str = os.devnull) -> Run:
        runs = [run(*command, output=output) for _ in range(self.options.runs)]
        return Run(min(r.cpu for r in runs), min(r.wall for r in runs),
                   max(r.mebibytes for r in runs))

    def report(self, name: str, value: float, unit: str, least: float = 0, most: float = 0) -> None:
        is_met = value >= least and (most == 0 or value <= most)
        self.missed += not is_met
        target = f"at least {least:g}" if least else f"at most {most:g}" if most else ""
        line = f"  {name:48} {value:9.2f} {unit:5} {target:13} {'' if is_met else 'MISSED'}"
        print(line.rstrip(), flush=True)

    def generator(self, output: str, *options: object) -> list[str]:
        return ["generate", "-o", output, "--shape", self.shape, "--seed", str(self.options.seed),
                *map(str, options)]

    def pack_from_pipe(self, output: str, *options: object) -> Run:
        with subprocess.Popen(self.generator("-", *options), stdout=subprocess.PIPE) as text:
            return run("tpk-convert", "-", "-o", output, "-f", "-j", 2, stdin=text.stdout)

    def read(self, *arguments: object) -> tuple[float, str, Run]:
        """Millions of instructions a second, their sum, and the run."""
        taken = self.best("bench_read", *arguments, output="read.json")
        result = json.loads(Path("read.json").read_text())
        return result["instructions"] / taken.cpu / 1e6, result["sum"], taken

    def size(self) -> None:
        run(*self.generator("small", "--kernels", 8, "--size", self.options.size))
        files = sorted(Path("small").iterdir())
        run("cat", *files, output="solid")
        run("xz", "-1", "-T1", "-c", *files, output="fast.xz")
        run("xz", "-9e", "-T1", "-c", "solid", output="solid.xz")
        run("tpk-convert", "small", "-o", "small.tpk")
        run("tpk-convert", "small", "-o", "best.tpk", "--best")
        size = os.path.getsize
        self.report("smaller than xz -1", size("fast.xz") / size("small.tpk"), "x", 10)
        self.report("smaller than solid xz -9e", size("solid.xz") / size("small.tpk"), "x", 2.5)
        self.report("the same with --best", size("solid.xz") / size("best.tpk"), "x", 3)

    def speed(self) -> None:
        run(*self.generator("app", "--kernels", 8, "--size", self.options.speed_size))
        kernels = sorted(Path("app").glob("*.traceg"))
        pack = run("xz", "-1", "-T1", "-c", *kernels, output="app.xz")
        one, two = (self.best("tpk-convert", "app", "-o", f"{threads}.tpk", "-f", "-j", threads)
                    for threads in (1, 2))
        if not filecmp.cmp("1.tpk", "2.tpk", shallow=False):
            sys.exit("two threads wrote another file than one")
        unpack = self.best("xz", "-dc", "-T1", "app.xz")
        text = self.best("tpk-dump", "1.tpk", "--format", "text", "-j", 1)
        self.report("convert, against xz -1", pack.cpu / one.cpu, "x", 5)
        self.report("convert, two threads against one", one.wall / two.wall, "x", 1.7)
        self.report("print as text, against xz -d", unpack.cpu / text.cpu, "x", 2)
        check = self.best("tpk-dump", "1.tpk", "--check", "--format", "json", "-j", 1,
                          output="check.json")
        count = json.loads(Path("check.json").read_text())["instructions"]
        self.report("read every instruction and lane address", count / check.cpu / 1e6, "M/s", 180)

    def big(self) -> None:
        size = self.options.big_size
        packing = self.pack_from_pipe("big.tpk", "--size", size)
        reading = run("tpk-dump", "big.tpk", "--check", "-j", 1)
        self.report(f"peak memory to convert {size}B, two threads", packing.mebibytes, "MiB",
                    most=256)
        self.report("peak memory to read it", reading.mebibytes, "MiB", most=64)
        run("tpk-dump", "big.tpk", "--format", "json", "--head", 1, output="head.json")
        records = map(json.loads, Path("head.json").read_text().splitlines())
        blocks = next(record["grid"][0] for record in records if "grid" in record)
        self.seek("a block's warp", [["--block", f"{x},0,0", "--warp", 7]
                                     for x in (0, blocks // 3, blocks - 1)])
        run(*self.generator("big.tpk", "--to", "tpk", "--kernels", 10000, "--size", size))
        self.seek("one of 10,000 kernels", [["--kernel", id] for id in (1, 3333, 10000)])

    def seek(self, name: str, selections: list[list[object]]) -> None:
        worst = max(self.best("tpk-dump", "big.tpk", "--head", 1, *selection).wall
                    for selection in selections)
        self.report(f"first record of {name}", worst * 1000, "ms", most=20)

    def long(self) -> None:
        packing = self.pack_from_pipe("long.tpk", "--blocks", 1, "--warps", 2, "--length", "10M")
        reading = run("tpk-dump", "long.tpk", "--check", "-j", 1)
        self.report("peak memory to convert warps of 10 M", packing.mebibytes, "MiB", most=256)
        self.report("peak memory to read them", reading.mebibytes, "MiB", most=64)

    def cursors(self) -> None:
        run(*self.generator("warps.tpk", "--to", "tpk", "--blocks", RESIDENT_WARPS // 8,
                            "--length", self.options.length))
        in_order, expected, _ = self.read("warps.tpk")
        in_turn, actual, taken = self.read("warps.tpk", RESIDENT_WARPS)
        if actual != expected:
            sys.exit("the cursors read other instructions than one reader")
        self.report("long warps in order", in_order, "M/s")
        self.report("8,448 cursors in turn, against that", in_turn / in_order, "x", 0.25)
        self.report("peak memory of the cursors", taken.mebibytes, "MiB", most=128)

    def python(self) -> None:
        run(*self.generator("python.tpk", "--to", "tpk", "--kernels", 8, "--size",
                            self.options.speed_size))
        for name, mode, least in (("instructions in batches", "record", 50),
                                  ("lane addresses in batches", "lane", 0),
                                  ("records as objects", "objects", 0)):
            command = [sys.executable, "-c", PYTHON_SCRIPT, "python.tpk", mode]
            rate = max(float(subprocess.check_output(command)) for _ in range(self.options.runs))
            self.report(f"Python, {name}", rate, "M/s", least)

    def proto(self) -> None:
        run(*self.generator("plain.tpk", "--to", "tpk", "--kernels", 8, "--size",
                            self.options.speed_size))
        command = ["tpk-convert", "plain.tpk", "--to", "proto", "-j", 1, "-o", "-"]
        run(*command, output="plain")
        rate, _, _ = self.read("plain")
        count = json.loads(Path("read.json").read_text())["instructions"]
        self.report("plain stream, written", count / self.best(*command).cpu / 1e6, "M/s")
        self.report("plain stream, read", rate, "M/s")
        self.report("plain stream, size of an instruction", os.path.getsize("plain") / count, "B")


Part = Callable[[Bench], None]
Amounts = dict[str, tuple[str, str]]  # options, with their defaults and help

PARTS: list[Part] = [Bench.size, Bench.speed, Bench.big, Bench.long, Bench.cursors, Bench.python,
                     Bench.proto]
AMOUNTS = {
    "--size": ("30M", "text for the sizes"),
    "--speed-size": ("400M", "text for the speeds"),
    "--big-size": ("10G", "text for seeks and memory; not stored"),
    "--length": ("10K", "instructions in each cursor's warp"),
}


def parse_options(description: str | None, names: list[str],
                  amounts: Amounts) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("parts", nargs="*", default=names, help="what to measure")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build",
                        help="the build folder")
    parser.add_argument("--shape", choices=["regular", "irregular"], help="only this one")
    for option, (default, meaning) in amounts.items():
        parser.add_argument(option, default=default, help=meaning)
    parser.add_argument("--runs", type=int, default=3, help="of each timed command")
    parser.add_argument("--seed", type=int, default=1, help="of the generator")
    options = parser.parse_args()
    if not set(options.parts) <= set(names):
        parser.error(f"the parts are {', '.join(names)}")
    return options


def measure(description: str | None, parts: list[Part], amounts: Amounts) -> int:
    by_name = {part.__name__: part for part in parts}
    options = parse_options(description, list(by_name), amounts)
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cmd:{build}/tests:{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = f"{build}/lib/python"
    missed = 0
    for shape in [options.shape] if options.shape else ["regular", "irregular"]:
        print(f"{shape} traces")
        bench = Bench(options, shape)
        for part in options.parts:
            with tempfile.TemporaryDirectory(prefix="tracepack-bench-") as folder:
                os.chdir(folder)
                by_name[part](bench)
        missed += bench.missed
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(measure(__doc__, PARTS, AMOUNTS))
