"""Seeded Accel-Sim kernels in every dialect, and a plain model of Accel-Sim's post-processor."""
import random
import struct
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

IDS = "threadblock_x threadblock_y threadblock_z warpid_tb "
BODY = ("PC mask dest_num [reg_dests] opcode src_num [reg_srcs] mem_width [adrrescompress?] "
        "[mem_addresses]")
LINES = "[line_num] " + BODY
VALUES = (" Val|NoVal [dest_val_num] [dest_val] ... [src_val1_num] [src_val1] ... [...] "
          "[src_valX_num] [src_valX] ...")


@dataclass(frozen=True)
class Dialect:
    version: str
    comment: str
    immediates: int = 0
    old: bool = False  # ids on grouped lines, padded bases, no deltas
    surplus: bool = False
    hopper: bool = False
    values: bool = False
    lineinfo: bool = False
    core: bool = False
    listed: bool = False  # address compression is off
    store_data: bool = False
    out_of_bounds: bool = True


D5 = Dialect("5", LINES + " immediate", 1)
H5 = Dialect("5", LINES + " immediate1 immediate2", 2, hopper=True)
H6 = replace(H5, version="6", comment=H5.comment + VALUES, values=True)
DIALECTS = {
    "D0": Dialect("", IDS + "PC mask dest_num reg_dests opcode src_num reg_srcs mem_width "
                  "mem_addresses", old=True, surplus=True),
    "D1": Dialect("1.2", IDS + BODY, old=True, surplus=True),
    "D1-core": Dialect("1.2", IDS + BODY, old=True, core=True),
    "D3": Dialect("3", IDS + BODY, surplus=True),
    "D3-core": Dialect("3", IDS + BODY, core=True),
    "D4": Dialect("4", LINES),
    "D4-lineinfo": Dialect("4", LINES, lineinfo=True),
    "D4i": replace(D5, version="4"),
    "D5": D5,
    "D5-listed": replace(D5, listed=True),
    "D5-core-lineinfo": replace(D5, core=True, lineinfo=True),
    "D5-fork": replace(D5, version="7", comment=D5.comment + " [STORE_DATA ...]", store_data=True),
    "H5": H5,
    "H5-listed": replace(H5, listed=True),
    "H5-one-immediate": replace(H5, comment=D5.comment, immediates=1, out_of_bounds=False),
    "H6": H6,
    "H6-lineinfo": replace(H6, lineinfo=True),
    "H6-core-lineinfo": replace(H6, core=True, lineinfo=True),
}

# Opcode, destinations, sources, width.
OPS = [("MOV", 1, 0, 0), ("FADD", 1, 2, 0), ("IMAD.WIDE", 1, 3, 0), ("BRA", 0, 0, 0),
       ("HMMA.16816.F32", 1, 5, 0), ("LDG.E.64", 1, 1, 8), ("STG.E", 0, 2, 4), ("LDS.U8", 1, 1, 1),
       ("LDGSTS.E.128", 0, 2, 16), ("BAR.SYNC", 0, 1, 0), ("HGMMA.64x8x16.F32", 1, 2, 0)]
HOPPER_OPS = [("UTMALDG.2D", 0, 0, 128), ("UBLKCP.S.G", 0, 0, 16), ("SYNCS.EXCH.64", 1, 2, 8),
              ("SYNCS.ARRIVE.TRANS64", 1, 1, 4), ("SYNCS.PHASECHK.TRANS64.TRYWAIT", 0, 2, 4)]
SAMPLED = ("BAR", "HGMMA", "SYNCS.")
MASKS = [0xffffffff] * 6 + [0, 1, 0x10000, 0xff00, 0x55555555, 0x80000104]


@dataclass
class Line:
    block: tuple
    warp: int
    body: str
    opcode: str = ""
    addresses: list = field(default_factory=list)
    mbarrier: int = 0


def lane_addresses(rng, opcode, count):
    if opcode.startswith("SYNCS"):
        mbarriers = (0x400, 0x408) if "ARRIVE" in opcode else range(0x400, 0x430, 8)
        return [rng.choice(mbarriers)] * count
    base = rng.choice((0x7f4a10000000, 0x200, 0xfffffffffffffff0)) + 16 * rng.randrange(4096)
    stride = rng.choice((4, 4, 0, -8, 1 << 33, None, None))
    return [(base + (rng.randrange(-10**rng.randrange(1, 12), 10**6) if stride is None
                     else k * stride)) % 2**64 for k in range(count)]


def deltas_of(addresses):
    return [(b - a + 2**63) % 2**64 - 2**63 for a, b in zip(addresses, addresses[1:])]


def address_fields(dialect, mask, addresses):
    deltas = deltas_of(addresses)
    lowest = mask & -mask
    strided = (len(set(deltas)) == 1 and abs(deltas[0]) < 2**31 and (mask + lowest) & mask == 0
               or not addresses)
    base = f"0x{addresses[0] if addresses else 0:0{16 if dialect.old else 1}x}"
    if strided and not dialect.listed:
        return [1, base, deltas[0] if deltas else 0]
    if dialect.listed or dialect.old:
        return [0, *(f"0x{address:016x}" for address in addresses)]
    return [2, base, *deltas]


def transfer_fields(rng, dialect, mask, width, mbarrier):
    bounds = [rng.choice((0, 3, 4, 256)) if mask else 0] * dialect.out_of_bounds
    if mask == 0:
        return [0, "0x0", 0, 0, *bounds, 4, "0x0", 0]
    addresses = [0x7f0000000000 + 128 * rng.randrange(999) for _ in range(rng.choice((0, 2, 70)))]
    count = len(addresses) + rng.randrange(2)
    fields = [width, f"0x{mbarrier:08x}", *rng.choice(([0], [1, "0x0003"])), 8192, *bounds]
    if dialect.listed:
        return [*fields, 3, count, *(f"0x{address:016x}" for address in addresses)]
    return [*fields, 4, hex(addresses[0] if addresses else 0), count, *deltas_of(addresses)]


def value_fields(rng, opcode, destinations, sources):
    if not any(part in opcode for part in SAMPLED):
        return ["NoVal"]
    fields = ["Val"]
    for index in range(destinations + sources):
        digits = 16 if opcode == "SYNCS.EXCH.64" and index == destinations + 1 else 8
        count = rng.choice((1, 1, 32))
        fields += [count, *(f"{rng.getrandbits(rng.choice((3, 4 * digits))):0{digits}x}"
                            for _ in range(count))]
    return fields


class Kernel:
    def __init__(self, dialect=D5, seed=1, grid=(2, 2, 1), threads=80, length=40, id=1, absent=()):
        self.dialect, self.grid, self.threads, self.id = dialect, grid, threads, id
        self.warp_count = -(-threads // 32)
        rng = random.Random(seed)
        ops = OPS + HOPPER_OPS * dialect.hopper
        program = [self.make_op(rng, 16 * i, op) for i, op in enumerate(ops + rng.sample(ops, 8))]
        self.blocks = [(x, y, z) for z in range(grid[2]) for y in range(grid[1])
                       for x in range(grid[0]) if (x, y, z) not in absent]
        warps = [self.make_warp(rng, program, block, warp, length)
                 for block in self.blocks for warp in range(self.warp_count)]
        order = [index for index, lines in enumerate(warps) for _ in lines]
        rng.shuffle(order)
        cursors = [iter(lines) for lines in warps]
        self.lines = [next(cursors[index]) for index in order]

    def make_op(self, rng, pc, op):
        kinds = ("R", "R", "UR") if self.dialect.hopper else ("R",)
        registers = [f"{rng.choice(kinds)}{rng.choice((0, 7, 63))}" for _ in range(op[1] + op[2])]
        immediates = [rng.choice((0, 0, 4, -1, -2**31)) for _ in range(self.dialect.immediates)]
        return pc if pc < 200 else pc << 8, op, registers, immediates

    def make_warp(self, rng, program, block, warp, length):
        lines, at = [], 0
        for _ in range(length):
            if self.dialect.hopper and rng.random() < 0.04:
                marker = f"0000 ffffffff 0 REPLAY_{rng.choice(('START', 'END', 'END'))} 0 0 0 0"
                lines.append(Line(block, warp, marker))
            lines.append(self.make_line(rng, program[at], block, warp))
            at = rng.randrange(len(program)) if rng.random() < 0.1 else (at + 1) % len(program)
        return lines

    def make_line(self, rng, static, block, warp):
        dialect = self.dialect
        pc, (opcode, destinations, sources, width), registers, immediates = static
        mask = rng.choice(MASKS)
        line = Line(block, warp, "", opcode)
        fields = [block[0] * 7, warp] * dialect.core + [pc // 32] * dialect.lineinfo
        fields += [f"{pc:04x}", f"{mask:08x}", destinations, *registers[:destinations], opcode,
                   sources, *registers[destinations:]]
        fields += [pc // 16 % 2] * (dialect.hopper and "GMMA" in opcode)
        if opcode.startswith("U"):
            line.mbarrier = 0x410 * (mask != 0)
            fields += transfer_fields(rng, dialect, mask, width, line.mbarrier)
        elif width:
            active = mask | rng.choice((0, 0, 0xf0f)) if dialect.surplus else mask
            addresses = lane_addresses(rng, opcode, bin(active).count("1"))
            line.addresses = addresses[:bin(mask).count("1")]
            line.mbarrier = addresses[0] % 2**32 if addresses else 0
            fields += [width, *address_fields(dialect, active, addresses)]
        else:
            fields.append(0)
        fields += immediates
        fields += value_fields(rng, opcode, destinations, sources) if dialect.values else []
        if dialect.store_data and opcode.startswith("ST"):
            fields += ["STORE_DATA I32 1", *(f"T{k}:{rng.randrange(99)}" for k in range(32)), ""]
        line.body = "".join(f"{value} " for value in fields)
        return line

    def header(self):
        dialect = self.dialect
        keys = {"kernel name": f"_Z4testILi{self.id}EEvPf", "kernel id": self.id,
                "grid dim": "({},{},{})".format(*self.grid), "block dim": f"({self.threads},1,1)",
                "shmem": 1024, "nregs": 64, "binary version": 90 if dialect.hopper else 70,
                "cuda stream id": -1804289383 if dialect.old else 2**63 + 5}
        if dialect.version:
            keys.update({"shmem base_addr": "0x00007f5000000000", "nvbit version": "1.7",
                         "local mem base_addr": "0x00007f5002000000",
                         "accelsim tracer version": dialect.version})
        if dialect.comment.startswith("["):
            keys["enable lineinfo"] = int(dialect.lineinfo)
        return ("".join(f"-{key} = {value}\n" for key, value in keys.items()) +
                f"\n#traces format = {dialect.comment}\n" + "\n" * bool(dialect.version))

    @staticmethod
    def cluster(block):
        return (block[0] // 2, block[1], block[2]), (block[0] % 2, 0, 0), block[0] % 2

    def ids(self, line):
        numbers = [*line.block, line.warp]
        if self.dialect.hopper:
            cluster, cta, rank = self.cluster(line.block)
            numbers += [*cluster, *cta, rank]
        return "".join(f"{number} " for number in numbers)

    def raw(self):
        return self.header() + "".join(f"{self.ids(line)}{line.body}\n" for line in self.lines)

    def warps(self):
        """The lines that the post-processor keeps, by block and warp."""
        dialect = self.dialect
        halves = dialect.immediates and not dialect.core and not dialect.lineinfo
        arrivals = {line.mbarrier for line in self.lines
                    if line.opcode.startswith(("SYNCS.ARRIVE", "UTMALDG"))}
        kept = {(block, warp): [] for block in self.blocks for warp in range(self.warp_count)}
        seen = dict.fromkeys(kept, 0)
        for line in self.lines:
            key = line.block, line.warp
            seen[key] += "LDGSTS" in line.opcode
            first_half = halves and "LDGSTS" in line.opcode and seen[key] % 2
            in_vain = "TRYWAIT" in line.opcode and line.mbarrier not in arrivals | {0}
            if not first_half and not in_vain:
                kept[key].append(line)
        return kept

    def grouped(self, blocks=None):
        text, warps = [self.header(), "\n" * (not self.dialect.hopper)], self.warps()
        for block in self.blocks if blocks is None else blocks:
            text.append("\n#BEGIN_TB\n\nthread block = {},{},{}\n".format(*block))
            if self.dialect.hopper:
                cluster, cta, rank = self.cluster(block)
                text.append("cluster id = {},{},{}\ncluster cta = {},{},{}\ncluster rank = {}\n"
                            .format(*cluster, *cta, rank))
            for warp in range(self.warp_count):
                text.append(f"\nwarp = {warp}\ninsts = {len(warps[block, warp])}\n")
                text += [f"{self.ids(line) * self.dialect.old}{line.body}\n"
                         for line in warps[block, warp]]
            text.append("\n#END_TB\n")
        return "".join(text)

    def tracez(self, chunk_lines=25):
        data = bytearray(self.header().encode() + b"\0" + struct.pack("<II", 0, chunk_lines))
        index, warps = struct.pack("<I", len(self.blocks)), self.warps()
        for block in self.blocks:
            cluster, cta, rank = self.cluster(block)
            index += struct.pack("<11I", *block, *cluster, *cta, rank, self.warp_count)
            for warp in range(self.warp_count):
                lines = [line.body for line in warps[block, warp]]
                chunks = [lines[at:at + chunk_lines] for at in range(0, len(lines), chunk_lines)]
                index += struct.pack(f"<IIQ{len(chunks)}I", len(lines), len(chunks), len(data),
                                     *map(len, chunks))
                data += struct.pack("<II", len(lines), len(chunks))
                for chunk in chunks:
                    frame = stored_frame("\n".join(chunk).encode())
                    data += struct.pack("<I", len(frame)) + frame
        return bytes(data + index + struct.pack("<Q", len(data)))


def stored_frame(data):
    """A zstd frame of one uncompressed block."""
    return (struct.pack("<IBI", 0xfd2fb528, 0xa0, len(data)) +
            struct.pack("<I", len(data) << 3 | 1)[:3] + data)


def read_tracez(data):
    """The header, and for each block its eleven numbers and the text of each warp's chunks."""
    header, _, rest = data.partition(b"\0")
    dictionary = rest[8:8 + struct.unpack_from("<I", rest)[0]]
    Path("dictionary").write_bytes(dictionary)
    command = ["zstd", "-dc"] + ["-D", "dictionary"] * bool(dictionary)
    at = struct.unpack("<Q", data[-8:])[0] + 4
    blocks = []
    for _ in range(struct.unpack_from("<I", data, at - 4)[0]):
        numbers, warps = struct.unpack_from("<11I", data, at), []
        at += 44
        for _ in range(numbers[10]):
            lines, count, offset = struct.unpack_from("<IIQ", data, at)
            assert struct.unpack_from("<II", data, offset) == (lines, count)
            chunks, offset = [], offset + 8
            for chunk_lines in struct.unpack_from(f"<{count}I", data, at + 16):
                size = struct.unpack_from("<I", data, offset)[0]
                frame = data[offset + 4:offset + 4 + size]
                assert frame[4] & 0xe0, "a frame must declare its content size"
                text = subprocess.run(command, input=frame, capture_output=True, check=True).stdout
                chunks.append(text.decode().split("\n"))
                assert len(chunks[-1]) == chunk_lines
                offset += 4 + size
            warps.append(chunks)
            at += 16 + 4 * count
        blocks.append((numbers, warps))
    assert at == len(data) - 8
    return header.decode(), blocks


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def read_files(folder):
    return {path.name: path.read_bytes().decode() for path in Path(folder).iterdir()}


def application(count=3, **options):
    """The files of a grouped application with a copy before each kernel and one at the end."""
    files = {f"kernel-{n}.traceg": Kernel(seed=n, id=n, **options).grouped()
             for n in range(1, count + 1)}
    lines = [f"MemcpyHtoD,0x00007f4a1000{n:04x},{64 << n % 8}\n{name}\n"
             for n, name in enumerate(files)]
    return {**files, "kernelslist.g": "".join(lines) + "MemcpyHtoD,0x00007f4a20000000,4\n"}
