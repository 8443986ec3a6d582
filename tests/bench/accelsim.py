#!/usr/bin/python3
"""Measures each form and dialect of Accel-Sim trace beside xz, on generated kernels.

Times are CPU time on one thread, the best of several runs. Converting is compared with xz -1 on the
same text; compressed forms include their decompression, and so have no target. The exit status is 1
if a target is missed.
"""
import filecmp
import os
import random
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from core import Bench, measure, run

LEAST_GROUPED_SPEED = 5
LEAST_RAW_SPEED = 3
LEAST_PRINT_SPEED = 2
KERNELS = 4

Fields = list[str]  # of an instruction line with one immediate
Rewrite = Callable[[Fields, int, int, random.Random], Fields]  # also takes the block and the warp


def opcode_index(fields: Fields) -> int:
    return 3 + int(fields[2])


def with_listed_addresses(fields: Fields) -> Fields:
    at = opcode_index(fields) + 1
    at += int(fields[at]) + 2
    if fields[at - 1] == "0":
        return fields
    lanes = int(fields[1], 16).bit_count()
    steps = [fields[at + 2]] * (lanes - 1) if fields[at] == "1" else fields[at + 2:-1]
    addresses = [int(fields[at + 1], 16)]
    for step in steps:
        addresses.append((addresses[-1] + int(step)) % 2**64)
    return [*fields[:at], "0", *(f"0x{each:016x}" for each in addresses[:lanes]), fields[-1]]


def oldest(fields: Fields, block: int, warp: int, _: random.Random) -> Fields:
    return [str(block), "0", "0", str(warp), *with_listed_addresses(fields)[:-1]]


def with_values(fields: Fields, block: int, warp: int, _: random.Random) -> Fields:
    """Tensor instructions and barriers get values that follow from their place."""
    at = opcode_index(fields)
    if "MMA" not in fields[at] and "BAR" not in fields[at]:
        return [*fields, "0", "NoVal"]
    values = []
    for register in range(at - 3 + int(fields[at + 1])):
        lanes = 32 if register == 0 else 1
        values += [str(lanes), *(f"{block << 12 | warp << 7 | 4 * k:08x}" for k in range(lanes))]
    return [*fields, "0", "Val", *values]


def with_transfers(fields: Fields, block: int, warp: int, rng: random.Random) -> Fields:
    """Every fourth global load of the program becomes a copy of a tile."""
    if not fields[opcode_index(fields)].startswith("LDG") or int(fields[0], 16) % 64 != 0:
        return [*fields, "0"]
    base = 0x7f2000000000 + (block * 8 + warp << 16) + 128 * rng.randrange(16)
    tile = (["32"] * 3 + ["8096"]) * 16
    return [*fields[:2], "0", "UTMALDG.2D", "0", "32", "0x00000408", "0", "2048", "0", "4",
            hex(base), "64", *tile[:-1], "0", "0"]


def with_store_data(fields: Fields, _block: int, _warp: int, rng: random.Random) -> Fields:
    if not fields[opcode_index(fields)].startswith("STG"):
        return fields
    return [*fields, "STORE_DATA I32 1", *(f"T{k}:{rng.randrange(999)}" for k in range(32)), ""]


# The header's version, what replaces " immediate" in its comment, and each line's change.
DIALECTS: dict[str, tuple[str, str, Rewrite]] = {
    "ids and address lists": ("1.2", "", oldest),
    "no immediate": ("3", "", lambda fields, *_: fields[:-1]),
    "one immediate": ("5", " immediate", lambda fields, *_: fields),
    "address lists": ("5", " immediate", lambda fields, *_: with_listed_addresses(fields)),
    "source lines": ("5", " immediate",
                     lambda fields, *_: [str(int(fields[0], 16) // 80 + 10), *fields]),
    "core ids": ("5", " immediate",
                 lambda fields, block, warp, _: [str(block % 108), str(warp), *fields]),
    "trailing text": ("5", " immediate", with_store_data),
    "two immediates, TMA": ("5", " immediate1 immediate2", with_transfers),
    "register values": ("6", " immediate1 immediate2 Val|NoVal", with_values),
}


def rewrite_kernel(text: str, dialect: str) -> str:
    version, immediates, rewrite = DIALECTS[dialect]
    header, marker, body = text.partition("#BEGIN_TB")
    header = header.replace("tracer version = 5", f"tracer version = {version}")
    header = header.replace("lineinfo = 0", f"lineinfo = {int(dialect == 'source lines')}")
    rng = random.Random(1)
    lines = body.split("\n")
    block = warp = 0
    for number, line in enumerate(lines):
        if line.endswith(" "):
            lines[number] = " ".join(rewrite(line.split(), block, warp, rng)) + " "
        elif place := re.match(r"(thread block|warp) = (\d+)", line):
            block, warp = (block, int(place[2])) if place[1] == "warp" else (int(place[2]), 0)
    return header.replace(" immediate", immediates) + marker + "\n".join(lines)


def generate(bench: Bench, folder: str, *options: object) -> list[Path]:
    run(*bench.generator(folder, "--kernels", KERNELS, "--size", bench.options.size, *options))
    return sorted(Path(folder).glob("kernel-*"))


def pack_with_xz(kernels: list[Path]) -> float:
    return run("xz", "-1", "-T1", "-c", *kernels, output="text.xz").cpu


def convert(bench: Bench, source: str) -> float:
    return bench.best("tpk-convert", source, "-o", "out.tpk", "-f", "-j", 1).cpu


def forms(bench: Bench) -> None:
    kernels = generate(bench, "plain")
    xz = pack_with_xz(kernels)

    def report(name: str, source: str, least: float = 0) -> None:
        bench.report(f"{name}, against xz -1", xz / convert(bench, source), "x", least)

    report("plain", "plain", LEAST_GROUPED_SPEED)
    run("tar", "-cf", "app.tar", "plain")
    report("tar", "app.tar", LEAST_GROUPED_SPEED)
    for tool, suffix in ("xz", "xz"), ("gzip", "gz"), ("zstd", "zst"):
        os.mkdir(tool)
        run("cp", "plain/kernelslist.g", tool)
        for kernel in kernels:
            run(tool, "-1", "-c", kernel, output=f"{tool}/{kernel.name}.{suffix}")
        report(f".{suffix}", tool)
    run("gzip", "-1", "app.tar")
    report("tar.gz", "app.tar.gz")
    run("tpk-convert", "plain", "--to", "tracez", "-o", "tracez")
    report(".tracez", "tracez")
    xz = pack_with_xz(generate(bench, "raw", "--to", "raw"))
    report("raw", "raw", LEAST_RAW_SPEED)


def dialects(bench: Bench) -> None:
    kernels = generate(bench, "app")
    texts = [kernel.read_text() for kernel in kernels]
    for dialect in DIALECTS:
        for kernel, text in zip(kernels, texts):
            kernel.write_text(rewrite_kernel(text, dialect))
        xz = pack_with_xz(kernels)
        bench.report(f"{dialect}: convert", xz / convert(bench, "app"), "x", LEAST_GROUPED_SPEED)
        printing = ["tpk-dump", "out.tpk", "--format", "text", "-j", 1]
        run(*printing, output="printed")
        run("cat", *kernels, output="text")
        if not filecmp.cmp("printed", "text", shallow=False):
            sys.exit(f"{dialect}: the printed text differs")
        bench.report("  print, against xz -d",
                     bench.best("xz", "-dc", "-T1", "text.xz").cpu / bench.best(*printing).cpu,
                     "x", LEAST_PRINT_SPEED)
        bench.report("  smaller than xz -1",
                     os.path.getsize("text.xz") / os.path.getsize("out.tpk"), "x", 1)


def raw(bench: Bench) -> None:
    """xz would take minutes, so it is timed on the kernel's start."""
    generator = bench.generator("-", "--to", "raw", "--size", bench.options.raw_size)
    with subprocess.Popen(generator, stdout=subprocess.PIPE) as text:
        run("head", "-c", bench.options.size, stdin=text.stdout, output="start")
    xz_per_byte = pack_with_xz([Path("start")]) / os.path.getsize("start")
    with subprocess.Popen(generator, stdout=subprocess.PIPE) as text, subprocess.Popen(
            ["dd", "bs=1M"], stdin=text.stdout, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C"}) as counter:
        taken = run("tpk-convert", "-", "-o", "raw.tpk", "-j", 2, stdin=counter.stdout)
        size = int(counter.communicate()[1].splitlines()[-1].split()[0])
    bench.report(f"raw kernel of {size / 1e9:.1f} GB, against xz -1",
                 xz_per_byte * size / taken.cpu, "x", LEAST_RAW_SPEED)
    bench.report("  peak memory on two threads", taken.mebibytes, "MiB", most=512)


AMOUNTS = {
    "--size": ("50M", "text in each form and dialect"),
    "--raw-size": ("8500M", "the large raw kernel, as grouped text; not stored"),
}

if __name__ == "__main__":
    sys.exit(measure(__doc__, [forms, dialects, raw], AMOUNTS))
