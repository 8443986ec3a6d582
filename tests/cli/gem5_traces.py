"""Builds gem5's binary traces byte by byte, apart from the library."""
import struct

LOAD, STORE, COMP = 1, 2, 3


class Raw(bytes):
    """A field that is already encoded."""


def varint(value):
    groups = [value >> shift & 127 for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes(group | 128 for group in groups[:-1]) + bytes(groups[-1:])


def field(number, value):
    if value is None or isinstance(value, Raw):
        return value or b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, bytes):
        return varint(number << 3 | 2) + varint(len(value)) + value
    return varint(number << 3) + varint(value)


def fields(*values):
    """The values as fields 1, 2 and so on. None is absent, and a list is repeated."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def trace(header, *records):
    return b"gem5" + b"".join(varint(len(message)) + message for message in (header, *records))


def packet(tick, cmd=1, addr=64, size=64, flags=None, pkt_id=None, pc=None):
    return fields(tick, cmd, addr, size, flags, pkt_id, pc)


def packets(*records, name=b"probe", frequency=10**12, requestors=()):
    return trace(fields(name, None, frequency, [fields(*pair) for pair in requestors]), *records)


def node(seq, kind=COMP, addr=None, size=None, flags=None, rob=None, delay=500, reg=None,
         weight=None, pc=None, v_addr=None, asid=None):
    return fields(seq, kind, addr, size, flags, rob, delay, reg, weight, pc, v_addr, asid)


def nodes(*records, name=b"cpu", frequency=10**12, window=120):
    return trace(fields(name, None, frequency, window), *records)


def inst(pc, code=None, nodeid=None, cpuid=None, tick=None, kind=None, flags=None, accesses=(),
         inst_bytes=None):
    return fields(pc, None if code is None else Raw(b"\x15" + struct.pack("<I", code)), nodeid,
                  cpuid, None if tick is None else Raw(b"\x29" + struct.pack("<Q", tick)), kind,
                  flags, [fields(*access) for access in accesses], inst_bytes)


def insts(*records, has_mem=1):
    return trace(fields(b"gem5 generated instruction trace", 0, 10**12, has_mem), *records)
