"""Generated Accel-Sim text comes back byte for byte through each format that holds all of it."""
import random
from pathlib import Path

import pytest


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def application(seed):
    draw = random.Random(seed)
    return ["--seed", seed, "--kernels", draw.choice([1, 3, 20]), "--blocks", draw.randint(1, 5),
            "--warps", draw.choice([1, 2, 5]), "--length", draw.choice([1, 100, 1500]),
            "--shape", draw.choice(["regular", "irregular", "mixed"])]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("route", ["tpk", "proto", "proto tpk", "tpk proto"])
def test_grouped_text(generate, convert, seed, route):
    generate("-o", "text", *application(seed))
    source = "text"
    for format in [*route.split(), "accelsim"]:
        convert(source, "--to", format, "-o", f"as-{format}")
        source = f"as-{format}"
    assert files(source) == files("text")


@pytest.mark.parametrize("seed", range(6))
def test_tracez_keeps_every_line(generate, convert, dump, seed):
    """It reads back in Accel-Sim 2.0's layout, which has cluster lines and one empty line less."""
    generate("-o", "text", *application(seed))
    convert("text", "--to", "tracez", "-o", "packed")
    before, after = ([line for line in dump(path, "--format", "text").stdout.splitlines()
                      if line and not line.startswith("cluster ")] for path in ("text", "packed"))
    assert before == after


@pytest.mark.parametrize("seed", range(6))
def test_raw_text_groups_into_the_same(generate, convert, seed):
    generate("-o", "text", *application(seed))
    generate("-o", "raw", "--to", "raw", "--resident", 7, *application(seed))
    convert("raw", "-o", "app.tpk")
    convert("app.tpk", "--to", "accelsim", "-o", "grouped")
    assert files("grouped") == files("text")
