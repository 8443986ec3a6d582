"""A second reader of GPU traces, from docs/format-gpu.md alone. It gives plain-stream records."""
from collections import defaultdict
from itertools import accumulate
from types import SimpleNamespace

from container import WORD, Column, Frame, columns_of, read_frames, unzigzag

MEMORY, DROPPED, SOURCE_LINE, GMMA, COMMITS_GROUP, MARKER = 1, 2, 4, 32, 64, 128
CORE, VALUES, TMA, TRAILING_TEXT = 1 << 9, 1 << 10, 1 << 11, 1 << 12
ALL_LANES = 2**32 - 1


def columns(frame, count):
    return [Column(data) for data in columns_of(frame, count)]


def lanes_of(mask):
    return [lane for lane in range(32) if mask >> lane & 1]


def dim3(values):
    return dict(zip("xyz", values))


def read_header(text):
    file_name = [text.string() for _ in range(text.byte())]
    header = {"properties": [{"key": key, "value": value} for key, value in text.properties()],
              "layout": text.varint(), "sm_version": text.varint(), "shared_base": text.distance()}
    header["local_base"] = header["shared_base"] + text.distance() & WORD
    header.update(name=text.string(), registers=text.varint(), shared_bytes=text.varint(),
                  block=dim3(text.varints(3)), grid=dim3(text.varints(3)))
    return file_name, header


def read_catalog(frame):
    entries, copies, text = columns(frame, 3)
    headers, number, address, kernel, stream = [], 0, 0, 0, 0
    for _ in range(frame.count):
        entry = entries.varint()
        if entry < 2:
            address = address + copies.distance() & WORD
            yield "copy", {"address": address, "size": copies.distance(),
                           "trailing_text": text.string() if entry else None}
        elif entry == 2:
            yield "command", {"text": text.string()}
        else:
            kernel, stream = kernel + entries.signed() & WORD, stream + entries.signed() & WORD
            number = len(headers) if entry == 3 else number + unzigzag(entry - 4)
            headers += [read_header(text)] if entry == 3 else []
            parts, header = headers[number]
            yield "kernel", {**header, "id": kernel, "stream_id": stream,
                             "file_name": (b"%d" % kernel).join(parts) if parts else None}


class Dictionary:
    def __init__(self):
        self.forms, self.ops, self.patterns = [], [], []

    def add(self, frame):
        if frame.piece == 0:
            self.__init__()
        (opcodes, forms, numbers, registers, pcs, immediates, lines, shapes, homes,
         patterns) = columns(frame, 10)
        pc, line, recent = 0, 0, [0] * 8
        for _ in range(frame.count):
            number = numbers.varint()
            self.forms += [] if number else [(opcodes.string(), *forms.varints(6))]
            opcode, flags, width, written, read, constants, kinds = self.forms[number - 1]
            names = [("R", "UR", "P", "UP")[kinds >> 2 * i & 3] + str(registers.byte())
                     for i in range(written + read)]
            pc = pc + pcs.distance() & WORD
            op = SimpleNamespace(flags=flags, registers=names, fields={
                "pc": pc, "opcode": opcode, "width": width, "destinations": names[:written],
                "sources": names[written:], "dropped": bool(flags & DROPPED),
                "replay_marker": bool(flags & MARKER), "commits_group": bool(flags & COMMITS_GROUP),
                "immediates": [immediates.signed() for _ in range(constants)]})
            if flags & SOURCE_LINE:
                op.fields["source_line"] = line = line + lines.signed() & ALL_LANES
            if flags & MEMORY:
                op.shape, rank, distance = shapes.varint(), homes.varint(), homes.distance()
                op.home = recent[rank] + distance & WORD
                del recent[rank if distance + 4096 & WORD < 8192 else 7]
                recent.insert(0, op.home)
            self.ops.append(op)
        while patterns:
            lanes = lanes_of(~patterns.varint())[1:]
            offsets = accumulate(patterns.distance() for _ in lanes)
            self.patterns.append(defaultdict(int, zip(lanes, offsets)))


class Warp:
    def __init__(self, dictionary):
        self.dictionary = dictionary
        self.recent = [ALL_LANES] + [0] * 15
        self.tracks, self.newest = {0: [0, 0]}, 0
        self.gathers, self.core, self.transfer, self.values = {}, [0, 0], 0, [0] * 16

    def read_page(self, page, count, seeds):
        (self.path, self.masks, self.codes, self.shapes, self.distances, _, self.extras,
         self.text) = map(Column, page[1:])
        self.bits, self.seeds, position = int.from_bytes(page[6], "little"), iter(seeds), 0
        while count > 0:
            token = self.path.byte()
            position += self.path.signed() if token & 8 else 0
            length = (token >> 4) + 1 + (self.path.varint() if token >> 4 == 15 else 0)
            mask = self.read_mask(token & 7)
            for op in self.dictionary.ops[position:position + length]:
                addresses = self.read_addresses(op, lanes_of(mask)) if op.flags & MEMORY else []
                yield "gpu_instruction", {**op.fields, "mask": mask, "addresses": addresses,
                                          **self.read_extras(op)}
            position, count = position + length, count - length

    def read_mask(self, code):
        if code == 4:
            return 0
        how, rank = divmod(self.path.byte(), 16) if code == 7 else (code if code > 4 else 0, code)
        source = self.recent[rank]
        if how == 5:
            mask = int.from_bytes(self.masks.take(4), "little")
        elif how == 3:
            lanes = lanes_of(source)
            kept = int.from_bytes(self.masks.take((len(lanes) + 7) // 8), "little")
            mask = sum(1 << lanes[place] for place in lanes_of(kept))
        elif how in (2, 6):
            mask = 1 << self.masks.byte() ^ (source if how == 2 else 0)
        else:
            mask = source ^ (self.recent[0] if how == 1 else 0)
        del self.recent[15 if how else rank]
        self.recent.insert(0, mask)
        return mask

    def start_track(self, shift, step):
        self.newest = (self.newest + 1) % 30
        self.tracks[self.newest] = [shift, step]
        return shift

    def read_shift(self, number, action):
        if number == 30:
            return self.start_track(next(self.seeds), 0)
        track = self.tracks[number]
        step = self.distances.distance() if action >= 2 else track[1]
        if action == 3:
            return self.start_track(track[0] + step, step)
        track[:] = track[0] + (step if action else 0), step
        return track[0]

    def read_addresses(self, op, active):
        code = self.codes.byte()
        if code >> 3 == 31:
            return [0] * len(active)
        anchor = op.home + self.read_shift(code >> 3, code >> 1 & 3)
        parameter, kind = divmod(self.shapes.varint() if code & 1 else op.shape, 8)
        lanes = active
        if kind == 6:
            lanes = range(parameter - 1) if parameter else active
            parameter, kind = divmod(self.shapes.varint(), 8)
        offsets = self.read_offsets(kind, parameter, lanes) if lanes else []
        addresses = [anchor + offset & WORD for offset in offsets]
        if lanes and kind in (4, 5):
            self.gathers[parameter & 3] = dict(zip(lanes, addresses))
        return addresses[:len(active)]

    def read_offsets(self, kind, parameter, lanes):
        if kind < 2:
            return [unzigzag(parameter) * i for i in (range(len(lanes)) if kind else lanes)]
        if kind == 2:
            return [self.dictionary.patterns[parameter][lane] for lane in lanes]
        if kind == 3:
            return [self.gathers[parameter & 3][lane] << (parameter >> 2) >> 8 for lane in lanes]
        ascends, width = divmod(self.shapes.byte(), 128)
        numbers = []
        for _ in lanes[kind == 5:]:
            self.bits, number = divmod(self.bits, 1 << width)
            number = number if kind == 4 or ascends else unzigzag(number)
            numbers.append(number << (parameter >> 2))
        return numbers if kind == 4 else accumulate(numbers, initial=0)

    def read_steps(self, first, count):
        numbers = [first & WORD]
        while len(numbers) < count:
            step = self.extras.distance()
            for _ in range(self.extras.varint() + 1):
                numbers.append(numbers[-1] + step & WORD)
        return numbers

    def read_values(self, register):
        slot, form = int(register.lstrip("URP")) % 16, self.extras.varint()
        if form == 2:
            lanes = [sum(self.extras.byte() << 8 * k for k in range(4)) for _ in range(32)]
            self.values[slot] = lanes[0]
            return {"lanes": lanes}
        self.values[slot] += self.extras.distance()
        return {"lanes": self.read_steps(self.values[slot], 32 if form else 1)}

    def read_tma(self):
        tma = {"mbarrier": self.extras.varint(), "multicast": bool(self.extras.byte())}
        tma.update(zip(("multicast_mask", "total_bytes", "out_of_bounds_bytes", "transfer_count"),
                       self.extras.varints(4)))
        if count := self.extras.varint():
            self.transfer += self.extras.distance()
            tma["addresses"] = self.read_steps(self.transfer, count)
        return tma

    def read_extras(self, op):
        extras = {}
        if op.flags & CORE:
            self.core = self.extras.varints(2) if self.extras.byte() else self.core
            extras["sm_id"], extras["warp_slot"] = self.core
        if op.flags & VALUES:
            extras["values"] = {"registers": [self.read_values(name) for name in op.registers]}
        if op.flags & TMA:
            extras["tma"] = self.read_tma()
        if op.flags & TRAILING_TEXT:
            extras["trailing_text"] = self.text.counted()
        return extras


class Chunk:
    def __init__(self, frame):
        self.outline, self.details, self.seeds, self.sizes, *self.page_columns = columns(frame, 13)
        self.pages, self.page = [], 0
        self.forget()

    def forget(self):
        self.next_block = self.cluster = self.in_cluster = (0, 0, 0)
        self.next_warp, self.history = 0, [0] * 256

    def change(self, values):
        return [value + self.details.signed() & ALL_LANES for value in values]

    def read_block(self, has, grid):
        x, y, z = self.change(self.next_block) if has & 1 else self.next_block
        block = {"id": dim3((x, y, z))}
        if has & 2:
            self.cluster, self.in_cluster = self.change(self.cluster), self.change(self.in_cluster)
            block.update(cluster_id=dim3(self.cluster), id_in_cluster=dim3(self.in_cluster),
                         rank_in_cluster=self.details.varint())
        self.next_warp = 0
        self.next_block = ((x + 1, y, z) if x + 1 != grid["x"] else
                           (0, y + 1, z) if y + 1 != grid["y"] else (0, 0, z + 1))
        return block

    def read_warp(self, reference, detailed):
        """The warp's record, and the arguments of its first page."""
        self.page = self.page + unzigzag(reference - 1) if reference else len(self.pages)
        if not reference:
            count, present = self.sizes.varints(2)
            self.pages.append(([column.take(self.sizes.varint() if present >> i & 1 else 0)
                                for i, column in enumerate(self.page_columns)], count))
        page, count = self.pages[self.page]
        has = self.details.byte() if detailed else 0
        number = self.details.varint() if has & 1 else self.next_warp
        kept, dropped = self.details.varints(2) if has & 2 else (count, 0)
        assert bool(has & 4) == (kept + dropped > count)
        self.next_warp, change, seeds = number + 1, 0, []
        for key in page[0]:
            stored = self.seeds.distance()
            change = change if stored == 0 else 0 if stored == change else stored
            self.history[key] += change
            seeds.append(self.history[key])
        warp = {"id": number, "instruction_count": kept, "dropped_count": dropped}
        return warp, (page, count, seeds)


def through_kernel(catalog):
    for kind, fields in catalog:
        yield kind, fields
        if kind == "kernel":
            return fields["grid"]


def read_records(data):
    """Each record's kind and fields."""
    frames, dictionary, catalog, grid = read_frames(data), Dictionary(), iter(()), None

    def walk():
        for offset, frame in frames.items():
            if frame.kind == Frame.DICTIONARY:
                dictionary.add(frame)
            else:
                yield offset, frame

    def read_tail(reader, left):
        while left > 0:
            offset, frame = next(ahead)
            assert frame.kind == Frame.PAGE
            column, distances = *columns(frame, 1), []
            while column:
                distances.append(column.distance())
            yield from reader.read_page(columns_of(frames[offset - frame.repeats], 9), frame.count,
                                        accumulate(distances))
            left -= frame.count

    ahead = walk()
    for _, frame in ahead:
        if frame.kind == Frame.CATALOG:
            catalog = read_catalog(frame)
        elif frame.kind == Frame.CHUNK:
            chunk = Chunk(frame)
            while chunk.outline:
                value, kind = divmod(chunk.outline.varint(), 4)
                if kind == 3:
                    chunk.forget()
                    grid = yield from through_kernel(catalog)
                elif kind == 2:
                    yield "block", chunk.read_block(value, grid)
                else:
                    warp, first_page = chunk.read_warp(value, detailed=kind == 1)
                    yield "warp", warp
                    reader = Warp(dictionary)
                    yield from reader.read_page(*first_page)
                    total = warp["instruction_count"] + warp["dropped_count"]
                    yield from read_tail(reader, total - first_page[1])
            yield from catalog
