"""The frames, columns and values of a .tpk, from docs/format.md alone."""
import ctypes
import functools
import io
from ctypes import c_char_p, c_size_t, c_uint64

from plain_stream import frame as with_length, generated_module, read_varint

MAGIC = b"\x89TPK"
WORD = 2**64 - 1
Frame = generated_module("tpk").Frame


@functools.cache
def library(name):
    return ctypes.CDLL(name)


def checksum(data, offset):
    xxh3 = library("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.argtypes, xxh3.restype = (c_char_p, c_size_t, c_uint64), c_uint64
    return (xxh3(data, len(data), offset) & 0xffffffff).to_bytes(4, "little")


def read_frames(data):
    """Each frame by its offset."""
    assert data[:4] == MAGIC
    frames, offset = {}, 4
    while offset < len(data):
        size, start = read_varint(data, offset)
        end = start + size
        assert data[end - 5:end] == b"\x7d" + checksum(data[offset:end - 4], offset)
        frames[offset] = Frame.FromString(data[start:end])
        offset = end
    return frames


def seal(frame, offset, unknown=b""):
    """A frame as it is stored at an offset, with fields that the schema lacks before its own."""
    frame.checksum = 1
    start = with_length(unknown + frame.SerializeToString())[:-4]
    return start + checksum(start, offset)


def decompress(method, run, size):
    if method == Frame.STORED:
        return run
    out = ctypes.create_string_buffer(size)
    if method == Frame.LZ4:
        produced = library("liblz4.so.1").LZ4_decompress_safe(run, out, len(run), size)
    else:
        produced = library("libzstd.so.1").ZSTD_decompress(out, c_size_t(size), run,
                                                           c_size_t(len(run)))
    assert produced == size
    return out.raw


def columns_of(frame, count):
    """The first `count` columns, as bytes."""
    data, sizes, columns = io.BytesIO(frame.data), list(frame.column_sizes), []
    for covered, method, stored in zip(frame.run_columns, frame.run_methods, frame.run_sizes):
        own = sizes[len(columns):len(columns) + covered]
        run = io.BytesIO(decompress(method, data.read(stored), sum(own)))
        columns += [run.read(size) for size in own]
    return (columns + [b""] * count)[:count]


def unzigzag(value):
    return value >> 1 ^ -(value & 1)


class Column:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size:self.at]

    def byte(self):
        return self.take(1)[0]

    def varint(self):
        value, self.at = read_varint(self.data, self.at)
        return value

    def varints(self, count):
        return [self.varint() for _ in range(count)]

    def signed(self):
        return unzigzag(self.varint())

    def distance(self):
        first = self.byte()
        value = (first >> 2 & 31) + (32 * self.varint() if first & 128 else 0)
        return unzigzag(value) << (0, 2, 5, 9)[first & 3] & WORD

    def string(self):
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1]

    def optional_string(self):
        return self.string() if self.byte() else None

    def counted(self):
        return self.take(self.varint())

    def properties(self):
        return [(self.string(), self.optional_string()) for _ in range(self.varint())]


def read_index(end):
    """Each entry's first byte, offset, and least and greatest key."""
    column, offset = Column(*columns_of(end, 1)), 0
    for _ in range(end.count):
        tag = column.byte()
        offset += column.varint()
        least, spread = column.varints(2) if tag >> 1 == Frame.CHUNK else (0, 0)
        yield tag, offset, least, least + spread
