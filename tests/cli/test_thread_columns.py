"""A second decoder, which knows only the format's specification, reads what the library writes."""
import random
from pathlib import Path

import pytest
from container import Frame, read_frames
from thread_columns import MOST_ENTRIES, Chunk
from thread_traces import SHAPES, write_trace


@pytest.fixture
def check(convert):
    def run(text):
        packed = convert("-", "-o", "-", input=text, binary=True).stdout
        rows, used = [], set()
        for frame in read_frames(packed).values():
            if frame.kind == Frame.CHUNK:
                chunk = Chunk(frame)
                rows += [chunk.row() for _ in range(frame.count)]
                assert not any(chunk.columns)
                used |= chunk.used
        assert rows == text.splitlines(keepends=True)
        assert convert("-", "--to", "csv", "-o", "-", input=packed, binary=True).stdout == text
        return used

    return run


def generated(shape):
    write_trace(Path("trace.csv"), shape, 300, 8)
    return Path("trace.csv").read_bytes()


def odd_rows():
    rng = random.Random(1)
    for _ in range(1000):
        address, *ids, pc = (rng.choice((0, 1, 2**64 - 1, rng.getrandbits(64))) for _ in range(6))
        cells = (address, hex(address), rng.getrandbits(60), hex(pc), "007", "0xAB", '"a,b"', "")
        extra = "".join(f",{rng.choice(cells)}" for _ in range(rng.choice((0, 1, 20))))
        size = rng.getrandbits(32)
        yield "w,{:#x},{},{},{},{},{},{:#x}{}\n".format(address, size, *ids, pc, extra)


@pytest.mark.parametrize("shape", SHAPES)
def test_generated_traces(check, shape):
    check(generated(shape))


def test_every_mode_and_kind(check):
    used = check(b"".join(map(generated, SHAPES)) + "".join(odd_rows()).encode())
    choices = {"thread": range(4), "site": range(4), "address": range(8), "kind": range(1, 6)}
    assert used == {(name, value) for name, values in choices.items() for value in values}


@pytest.mark.parametrize("row", ["r,{0:#x},4,{0},0,0,{0},0x8\n", "r,{0:#x},4,7,0,0,7,{0:#x}\n"])
def test_full_tables_restart(check, row):
    numbers = [*range(MOST_ENTRIES + 10), 5, 3]
    assert "restart" in check("".join(map(row.format, numbers)).encode())
