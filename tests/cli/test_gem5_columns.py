"""A second decoder, which knows only the format's specification, reads what the library writes."""
import io
import shutil
import subprocess
from collections import defaultdict
from itertools import islice

import pytest
from gem5_columns import Chunk
from test_gem5 import TRACES

KIND, COUNT, COLUMN_SIZES, RUN_METHODS, RUN_SIZES, DATA = 1, 4, 6, 8, 9, 10
CHUNK, STORED = 5, 0


def read_varint(stream):
    low = stream.read(1)[0]
    return low if low < 128 else low - 128 + 128 * read_varint(stream)


def read_string(stream):
    return stream.read(read_varint(stream))


def read_field(stream):
    number, wire_type = divmod(read_varint(stream), 8)
    if wire_type in (1, 5):
        return number, stream.read(8 if wire_type == 1 else 4)
    return number, read_string(stream) if wire_type == 2 else read_varint(stream)


def read_all(read, data):
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield read(stream)


def columns_of(frame):
    data, raw = io.BytesIO(frame[DATA]), b""
    for method, size in zip(*(read_all(read_varint, frame[n]) for n in (RUN_METHODS, RUN_SIZES))):
        run = data.read(size)
        raw += run if method == STORED else subprocess.check_output(["zstd", "-d"], input=run)
    columns = io.BytesIO(raw)
    sizes = [*read_all(read_varint, frame[COLUMN_SIZES]), *[0] * 31]
    return [columns.read(size) for size in sizes[:31]]


@pytest.fixture
def check(convert):
    def run(trace, kind):
        packed = convert("-", "-o", "-", input=trace, binary=True).stdout
        expected = islice(read_all(read_string, trace[4:]), 1, None)
        for message in read_all(read_string, packed[4:]):
            frame = defaultdict(bytes, read_all(read_field, message))
            if frame[KIND] == CHUNK:
                decode = getattr(Chunk(columns_of(frame)), kind)
                assert all(decode() == next(expected) for _ in range(frame[COUNT]))
        assert next(expected, None) is None

    if shutil.which("zstd") is None:
        pytest.skip("zstd is not installed")
    return run


@pytest.mark.parametrize("shape, count, kind", [
    ("packet-fetch", 3000, "packet"), ("packet-probe", 3000, "packet"),
    ("packet-hot", 3000, "packet"), ("packet-noise", 34000, "packet"),
    ("elastic-virtual", 3000, "node"), ("elastic-random", 3000, "node"),
    ("inst-program", 3000, "inst")])
def test_generated_traces(check, build, shape, count, kind):
    check(subprocess.check_output([build / "tests/generate_gem5", shape, str(count), "-"]), kind)


@pytest.mark.parametrize("name, kind", [
    ("optional packet fields", "packet"), ("a fork's fields", "packet"), ("nodes", "node"),
    ("instructions", "inst")])
def test_odd_traces(check, name, kind):
    check(TRACES[name][0], kind)
