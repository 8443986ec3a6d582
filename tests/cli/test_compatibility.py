"""Released files stay readable, and later files are read or refused as docs/format.md says."""
import hashlib
from pathlib import Path

import pytest
from conftest import ROOT
from container import MAGIC, Frame, read_frames, read_index, seal
from plain_stream import varint

GOLDEN = ROOT / "tests/golden"
DIGESTS = {listing.parent / name: digest for listing in GOLDEN.glob("*/plain-streams.sha256")
           for digest, name in map(str.split, listing.read_text().splitlines())}
KINDS = ["gpu", "packets", "nodes", "instructions", "threads"]
# Fields 20 to 23, one of each wire type.
UNKNOWN_FIELDS = bytes.fromhex("a00107 aa01026869 b1010102030405060708 bd0101020304")


def digest_of(convert, path, *options):
    plain = convert(path, "--to", "proto", "-o", "-", *options, binary=True).stdout
    return hashlib.sha256(plain).hexdigest()


def store_index(end, entries, moved):
    column, last = b"", 0
    for tag, offset, least, greatest in entries:
        column += bytes([tag]) + varint(moved[offset] - last)
        column += varint(least) + varint(greatest - least) if tag >> 1 == Frame.CHUNK else b""
        last = moved[offset]
    return Frame(kind=Frame.END, count=end.count, column_sizes=[len(column)], run_columns=[1],
                 run_methods=[Frame.STORED], run_sizes=[len(column)], data=column)


def rewrite(kind, change=lambda frame: None, unknown=b"", added=None):
    """Writes later.tpk from a file without tails, and gives that file's path."""
    source = GOLDEN / f"1/{kind}-fields.tpk"
    data, moved = MAGIC, {}
    for offset, frame in read_frames(source.read_bytes()).items():
        if added is not None and frame.kind != Frame.HEADER:
            data += seal(added, len(data))
        moved[offset] = len(data)
        if frame.kind == Frame.END:
            frame = store_index(frame, read_index(frame), moved)
            frame.own_offset = len(data)
        change(frame)
        data += seal(frame, len(data), unknown)
    Path("later.tpk").write_bytes(data)
    return source


def assert_reads_as(convert, source):
    assert digest_of(convert, "later.tpk") == DIGESTS[source]
    if source.name.startswith("gpu"):
        seek = "--kernel", 7, "--block", "1,2,3"
        assert digest_of(convert, "later.tpk", *seek) == digest_of(convert, source, *seek)


def test_every_golden_file_is_listed():
    assert DIGESTS and set(DIGESTS) == set(GOLDEN.glob("*/*.tpk"))


@pytest.mark.parametrize("path", DIGESTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_reads_whole(convert, path):
    assert digest_of(convert, path) == DIGESTS[path]


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_fields_are_skipped(convert, kind):
    assert_reads_as(convert, rewrite(kind, unknown=UNKNOWN_FIELDS))


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_frames_are_skipped(convert, kind):
    assert_reads_as(convert, rewrite(kind, added=Frame(kind=99, count=3, data=b"later")))


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_columns_are_skipped(convert, kind):
    def add_column(frame):
        sizes = [*[0] * (39 - len(frame.column_sizes)), 5]
        frame.column_sizes.extend(sizes)
        frame.run_columns.append(len(sizes))
        frame.run_methods.append(Frame.STORED)
        frame.run_sizes.append(5)
        frame.data += b"later"

    assert_reads_as(convert, rewrite(kind, add_column))


@pytest.mark.parametrize("kind", KINDS)
def test_an_unknown_feature_is_refused_by_name(dump, kind):
    rewrite(kind, lambda frame: frame.kind == Frame.HEADER and frame.features.append("warp-64"))
    result = dump("later.tpk", status=1)
    assert 'later.tpk: needs the feature "warp-64"' in result.stderr and not result.stdout


def test_a_later_version_is_refused(dump):
    rewrite("gpu", lambda frame: frame.kind == Frame.HEADER and setattr(frame, "version", 99))
    assert "later.tpk: has format version 99" in dump("later.tpk", status=1).stderr


def test_an_unknown_method_is_refused(dump):
    def change_method(frame):
        if frame.kind == Frame.CHUNK:
            frame.run_methods[0] = 9

    rewrite("gpu", change_method)
    assert "unknown compression method 9" in dump("later.tpk", status=1).stderr
