#!/usr/bin/python3
"""Times each of tpk-dump's outputs on generated traces, and the start of both commands.

Times are CPU times on one thread, the best of several runs, with the output thrown away.
"""
import argparse
import json
import os
import tempfile
from pathlib import Path

from core import Run, run

OUTPUTS = ["--check", "--format text", "--format pretty", "--format csv", "--format json",
           "--lanes"]
TRACES = {
    "regular": "generate -o trace.tpk --to tpk --size 500M --kernels 4 --shape regular",
    "irregular": "generate -o trace.tpk --to tpk --size 500M --kernels 4 --shape irregular",
    "gem5 packets": "generate_gem5 packet-probe 5000000 trace.tpk tpk",
    "gem5 elastic": "generate_gem5 elastic-program 5000000 trace.tpk tpk",
}
MANY_KERNELS = ["--kernel 50000 --head 1", "--kernel-name [a-z]+_kernel|scale.*PKf --check",
                "--summary"]


def best(runs: int, command: str) -> Run:
    return min(run(*command.split(), "-j", 1) for _ in range(runs))


def time_outputs(runs: int) -> None:
    print(f"{'M records/s':14}" + "".join(f"{output.split()[-1]:>9}" for output in OUTPUTS))
    for name, command in TRACES.items():
        run(*command.split())
        run("tpk-dump", "trace.tpk", "--check", "--format", "json", output="totals")
        totals = json.loads(Path("totals").read_text())
        millions = totals.get("instructions", totals.get("records")) / 1e6
        times = [best(runs, f"tpk-dump trace.tpk {output}").cpu for output in OUTPUTS]
        print(f"{name:14}" + "".join(f"{millions / time:9.1f}" for time in times), flush=True)
        os.remove("trace.tpk")


def time_commands(runs: int, commands: list[str]) -> None:
    for command in commands:
        result = best(runs, command)
        print(f"{1000 * result.cpu:8.1f} ms  {command}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--runs", type=int, default=3, help="of each timed command")
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cmd:{build}/tests:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(prefix="tracepack-bench-") as folder:
        os.chdir(folder)
        time_outputs(options.runs)
        run(*"generate -o many.tpk --to tpk --kernels 50000 --blocks 1 --warps 1".split())
        time_commands(options.runs, [f"tpk-dump many.tpk {words}" for words in MANY_KERNELS])
        run(*"generate -o tiny --blocks 1 --warps 1".split())
        run("tar", "cJf", "tiny.tar.xz", "tiny")
        time_commands(20 * options.runs,
                      ["tpk-convert tiny -f", "tpk-convert tiny.tar.xz -f",
                       *(f"tpk-dump tiny.tpk {output}" for output in OUTPUTS)])


if __name__ == "__main__":
    main()
