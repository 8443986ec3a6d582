"""A second reader, which knows only the format's specification, reads what the library writes."""
from itertools import zip_longest
from pathlib import Path

import pytest
from conftest import ROOT
from container import Frame, read_frames, read_index
from gpu_columns import read_records
from plain_stream import SAMPLES, generated_module, split, stream

Record = generated_module("records").Record
SPELLING = ("has_addresses", "layout", "address_form")


def meaning(value):
    """Of a message or a dictionary, so that an absent field equals an empty one."""
    if isinstance(value, (str, bytes, int)):
        return value.encode() if isinstance(value, str) else value
    if isinstance(value, dict):
        fields = value.items()
    elif hasattr(value, "ListFields"):
        fields = ((field.name, content) for field, content in value.ListFields())
    else:
        return [meaning(item) for item in value]
    return {name: kept for name, content in fields
            if content and name not in SPELLING and (kept := meaning(content))}


def assert_readers_agree(convert, path):
    plain = convert(path, "--to", "proto", "-o", "-", binary=True).stdout
    for message, (kind, fields) in zip_longest(split(plain), read_records(Path(path).read_bytes())):
        record = Record.FromString(message)
        assert record.WhichOneof("kind") == kind
        assert meaning(fields) == meaning(getattr(record, kind))


def test_every_field(convert):
    convert("-", "-o", "a.tpk", input=stream(*SAMPLES["gpu"]))
    assert_readers_agree(convert, "a.tpk")


@pytest.mark.parametrize("seed", range(6))
def test_odd_values(convert, invent, seed):
    invent("gpu", seed, "a.tpk")
    assert_readers_agree(convert, "a.tpk")


@pytest.mark.parametrize("shape", ["regular", "irregular"])
def test_generated_programs(convert, generate, shape):
    generate("-o", "a.tpk", "--to", "tpk", "--shape", shape, "--kernels", 4, "--blocks", 3)
    assert_readers_agree(convert, "a.tpk")


@pytest.mark.parametrize("name", ["gpu-dictionaries", "gpu-repeats", "gpu-values"])
def test_rare_structures(convert, name):
    assert_readers_agree(convert, ROOT / f"tests/golden/1/{name}.tpk")


@pytest.mark.parametrize("workload", ["bfs-rodinia2", "btree-h100"])
def test_real_traces(convert, corpus, workload):
    convert(corpus / "accelsim" / workload, "-o", "a.tpk", "--kernel", "1-3")
    assert_readers_agree(convert, "a.tpk")


def test_the_index_lists_the_frames():
    data = (ROOT / "tests/golden/1/gpu-chunks.tpk").read_bytes()
    frames = read_frames(data)
    assert data[-14] == 0x71
    index = list(read_index(frames[int.from_bytes(data[-13:-5], "little")]))
    assert [entry[:2] for entry in index] == [
        (2 * frame.kind + (frame.kind == Frame.DICTIONARY and frame.piece == 0), offset)
        for offset, frame in frames.items()
        if frame.kind not in (Frame.HEADER, Frame.PAGE, Frame.END)]
    # 4,200 blocks of 32 warps, and a chunk takes 131,072 warps.
    keys = [entry[2:] for entry in index if entry[0] == 2 * Frame.CHUNK]
    assert keys == [(0, 4095), (4096, 4199)]
