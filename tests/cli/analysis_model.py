"""Traces for the tests of the analyses, and the rules that their brute-force versions share."""
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from thread_traces import write_trace

HEAP, SHARED, LOCAL = 0x7f4a10000000, 0x7f5000000000, 0x7f5002000000


class Row(NamedTuple):
    rw: str
    address: int
    size: int
    thread: int
    block: int
    warp: int
    local: int
    pc: int

    def __str__(self):
        return "{},{:#x},{},{},{},{},{},{:#x}\n".format(*self)


def write_rows(rows):
    Path("trace.csv").write_text("".join(map(str, rows)))
    return rows


def parse_rows(text):
    return [Row(cells[0], *(int(cell, 0) for cell in cells[1:8]))
            for cells in (line.split(",") for line in text.splitlines())]


def generate_rows(shape, threads, length):
    write_trace(Path("trace.csv"), shape, threads, length)
    return parse_rows(Path("trace.csv").read_text())


def units(address, size, unit):
    """The sectors or lines that an access touches."""
    return range(address // unit, (address + size - 1) // unit + 1)


def requests_of(rows, warp_of):
    """The rows of each request: the n-th access of each of a warp's threads at one pc."""
    seen, requests = defaultdict(int), defaultdict(list)
    for row in rows:
        site = row.pc, row.rw, row.size
        requests[warp_of(row), site, seen[row.thread, site]].append(row)
        seen[row.thread, site] += 1
    return list(requests.values())


class Op(NamedTuple):
    opcode: str
    kind: str
    width: int = 0
    space: str = ""


OPS = [Op("IADD3", "integer"), Op("IMAD.WIDE", "integer"), Op("BRA", "branch"),
       Op("BAR.SYNC", "sync"), Op("NEWOP", "unknown"), Op("LDG.E", "global load", 4, "global"),
       Op("LDG.E.U8", "global load", 1, "global"), Op("LDG.E.128", "global load", 16, "global"),
       Op("STG.E.64", "global store", 8, "global"), Op("LD.E", "generic load", 4, "global"),
       Op("LD.E", "generic load", 4, "shared"), Op("LDS", "shared load", 4, "shared"),
       Op("STS.128", "shared store", 16, "shared"), Op("LDL", "local load", 4, "local"),
       Op("ATOMG.E.ADD", "global atomic", 4, "global")]


@dataclass
class Inst:
    block: int
    warp: int
    pc: int
    op: Op
    mask: int
    addresses: dict  # by lane

    def __str__(self):
        listed = "".join(f" 0x{address:016x}" for address in self.addresses.values())
        memory = f"{self.op.width} 0{listed}" if self.op.width else "0"
        return f"{self.pc:04x} {self.mask:08x} 0 {self.op.opcode} 0 {memory} 0\n"


class Kernel:
    """Blocks of 2 x 2 with 80 threads each, so that the third warp has only 16."""
    THREADS = 80

    def __init__(self, number, name, length=60):
        self.number, self.name = number, name
        rng = random.Random(number)
        self.warps = {(block, warp): [self.make_inst(rng, block, warp) for _ in range(length)]
                      for block in range(4) for warp in range(3)}
        self.insts = [inst for insts in self.warps.values() for inst in insts]

    @classmethod
    def threads_of(cls, warp):
        return min(32, cls.THREADS - 32 * warp)

    def make_inst(self, rng, block, warp):
        index = rng.randrange(len(OPS))
        op = OPS[index]
        mask = rng.choice([-1] * 5 + [0, 4, 0xff0, 0x55555555, rng.getrandbits(32)])
        mask &= 2**self.threads_of(warp) - 1
        base = {"shared": SHARED, "local": LOCAL}.get(op.space, HEAP) + 4096
        base += op.width * rng.randrange(8) + 2048 * rng.randrange(4)
        stride = rng.choice((1, 1, 1, 0, -1, 2, 32, None))
        items = [rng.randrange(99) if stride is None else lane * stride for lane in range(32)]
        addresses = {lane: base + op.width * item for lane, item in enumerate(items)
                     if mask >> lane & 1 and op.width}
        return Inst(block, warp, 16 * index, op, mask, addresses)

    def rows(self):
        return [Row("r" if "load" in inst.op.kind else "w", address, inst.op.width,
                    inst.block * self.THREADS + 32 * inst.warp + lane, inst.block, inst.warp,
                    32 * inst.warp + lane, inst.pc)
                for inst in self.insts if inst.op.space == "global"
                for lane, address in inst.addresses.items()]

    def __str__(self):
        keys = {"kernel name": self.name, "kernel id": self.number, "grid dim": "(2,2,1)",
                "block dim": "(40,2,1)", "shmem": 32768, "nregs": 16, "binary version": 70,
                "cuda stream id": 0, "shmem base_addr": f"0x{SHARED:016x}",
                "local mem base_addr": f"0x{LOCAL:016x}", "accelsim tracer version": 5,
                "enable lineinfo": 0}
        text = "".join(f"-{key} = {value}\n" for key, value in keys.items())
        text += "\n#traces format = PC mask dest_num [reg_dests] opcode src_num immediate\n\n"
        for block in range(4):
            text += f"#BEGIN_TB\nthread block = {block % 2},{block // 2},0\n"
            for warp in range(3):
                insts = self.warps[block, warp]
                text += f"warp = {warp}\ninsts = {len(insts)}\n" + "".join(map(str, insts))
            text += "#END_TB\n"
        return text


def write_application(names=("_Z5firstPf", "second", "_Z5firstPf")):
    """Writes the folder `app`, and returns its kernels."""
    kernels = [Kernel(number, name) for number, name in enumerate(names, 1)]
    Path("app").mkdir()
    for kernel in kernels:
        Path(f"app/kernel-{kernel.number}.traceg").write_text(str(kernel))
    Path("app/kernelslist.g").write_text("".join(f"kernel-{k.number}.traceg\n" for k in kernels))
    return kernels
