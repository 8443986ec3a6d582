"""A second decoder, which knows only the format's specification, reads what the library writes."""
import subprocess

import pytest
from container import Column, Frame, columns_of, read_frames
from gem5_columns import COLUMN_COUNT, Chunk
from test_gem5 import TRACES


@pytest.fixture
def check(convert):
    def run(trace, kind):
        packed = convert("-", "-o", "-", input=trace, binary=True).stdout
        messages = Column(trace[4:])
        messages.counted()  # the header
        for frame in read_frames(packed).values():
            if frame.kind == Frame.CHUNK:
                decode = getattr(Chunk(columns_of(frame, COLUMN_COUNT)), kind)
                assert all(decode() == messages.counted() for _ in range(frame.count))
        assert not messages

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
