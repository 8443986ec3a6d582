#!/usr/bin/python3
"""Measures ChampSim, drmemtrace and line-format traces as .tpk, beside xz and their targets.

Takes the traces as they are published; without any, it records sort(1) with lackey. Times
are CPU time on one thread, the best of several runs. The exit status is 1 if a target is missed.
"""
import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from core import Bench, run

LEAST_TIMED_BYTES = 2_000_000  # below this, the time is mostly start-up


def unpack(trace: Path, form: str) -> int:
    """Writes the source's own bytes to `plain`, and returns the size to beat."""
    if form == "drmemtrace":
        files = sorted(trace.rglob("*.trace.zip")) if trace.is_dir() else [trace]
        with open("plain", "wb") as plain:
            for archive in map(zipfile.ZipFile, files):
                for name in archive.namelist():
                    # In pieces, since this script's peak memory is the floor of each command's.
                    shutil.copyfileobj(archive.open(name), plain)
        return sum(path.stat().st_size for path in files)
    run("tpk-convert", trace, "--to", form, "-o", "plain", "-f")
    is_binary = form in ("champsim", "cloudsuite")
    if is_binary and trace.suffix == ".xz":
        return trace.stat().st_size
    run("xz", "-6" if is_binary else "-9e", "-T1", "-c", "plain", output="plain.xz")
    return os.path.getsize("plain.xz")


def through_a_pipe(bench: Bench, command: str) -> float:
    return bench.best("sh", "-c", f"{command} | cat").cpu


def measure(bench: Bench, trace: Path) -> None:
    first = subprocess.run(["tpk-dump", trace, "--head", "0", "--format", "json"], check=True,
                           capture_output=True).stdout.splitlines()[0]
    form = json.loads(first)["name"]
    print(f"{trace.name} ({form})")
    size = unpack(trace, form)
    source = trace if form == "drmemtrace" else Path("plain")
    converting = bench.best("tpk-convert", source, "--from", form, "-o", "trace.tpk", "-f", "-j", 1)
    least = {"champsim": 2.5, "cloudsuite": 2.5, "drmemtrace": 20}.get(form, 1)
    bench.report("smaller than xz, or the zips", size / os.path.getsize("trace.tpk"), "x", least)
    if form in ("champsim", "cloudsuite"):
        run("tpk-convert", "trace.tpk", "--best", "-o", "best.tpk", "-f")
        bench.report("the same with --best", size / os.path.getsize("best.tpk"), "x", 3.5)
    reading = bench.best("tpk-dump", "trace.tpk", "--check", "-j", 1)
    bench.report("memory to convert", converting.mebibytes, "MiB", most=256)
    bench.report("memory to read", reading.mebibytes, "MiB", most=64)
    if os.path.getsize("plain") < LEAST_TIMED_BYTES:
        return
    xz = bench.best("xz", "-1", "-T1", "-c", "plain")
    bench.report("converts faster than xz -1", xz.cpu / converting.cpu, "x", 5)
    if form in ("champsim", "cloudsuite"):
        packed = trace if trace.suffix == ".xz" else Path("plain.xz")
        bench.report("reads faster than xz -d", bench.best("xz", "-dc", packed).cpu / reading.cpu,
                     "x", 10)
        ours = through_a_pipe(bench, f"tpk-convert trace.tpk --to {form} -o - -j 1")
        os.symlink(packed.resolve(), "link.xz")
        bench.report("fills a pipe faster than xz -d",
                     through_a_pipe(bench, "xz -dc < link.xz") / ours, "x", 3)
        os.remove("link.xz")


def record_sort() -> Path:
    Path("words").write_text("".join(f"{number * 7919 % 3001}\n" for number in range(3000)))
    run("valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=sort.lackey", "sort", "words")
    return Path("sort.lackey")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.build.resolve() / 'cmd'}:{os.environ['PATH']}"
    bench = Bench(options, "")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for trace in options.traces or [record_sort()]:
            measure(bench, trace)
    sys.exit(bench.missed > 0)


if __name__ == "__main__":
    main()
