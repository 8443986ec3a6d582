"""A second decoder of gem5's column models, which follows docs/format-cpu.md step by step."""
from collections import defaultdict
from types import SimpleNamespace

from container import Column
from gem5_traces import inst, node, packet

WORD = 2**64
COLUMN_COUNT = 31
SITE, TIME, BASE, OFFSET, GROUP, WEIGHT, GAP, PARENTS = (1 << bit for bit in range(8))
RUNS, MISSES, BYTES, FIELDS = range(4)
SITES, PCS, TIMES, BASES, OFFSETS, GROUPS, STEPS, COUNTS, LINKS = range(4, COLUMN_COUNT, 3)
PAGE, PAGES = GROUP, GROUPS


def new_lists():
    return defaultdict(lambda: [0] * 4)


def new_site(key, address):
    return SimpleNamespace(key=key, address=address, lists=new_lists(), parents=[0] * 6,
                           missed=0xff, missed_next=0xff)


class Chunk:
    """Its methods packet, node and inst each give the next record, as a message of gem5's."""

    def __init__(self, columns):
        self.columns = [Column(column) for column in columns]
        self.units = defaultdict(lambda: 1)
        self.groups = [SimpleNamespace(lists=new_lists(), address=0) for _ in range(256)]
        self.group = self.groups[0]
        self.misses = self.tick = self.shift = 0
        self.all_misses = self.read_misses()
        self.history, self.sequences, self.pages = [0] * 65536, [0] * 4096, {}
        self.drop_sites()

    def drop_sites(self):
        self.sites = [new_site([0] * 8, 0)]
        for group in self.groups:
            group.site = self.sites[0]

    def read_misses(self):
        while True:
            yield from (0 for _ in range(self.columns[RUNS].varint()))
            yield self.columns[MISSES].byte()

    def number(self, channel, code):
        if code == 4:
            self.units[channel] = self.columns[channel].varint()
        unit = 1 if code == 5 else self.units[channel]
        code = self.columns[channel].byte() if code in (4, 5) else code
        if code >= 24:
            return (code - 72) * unit % WORD
        digits = self.columns[channel + 2].take(code % 8) + self.columns[channel + 1].take(1)
        return int.from_bytes(digits, "little") * (unit if code < 16 else -unit) % WORD

    def predict(self, channel, bit, values, earlier):
        code = self.columns[channel].byte() if self.misses & bit else 0
        value = values[code] if code < 4 else self.number(channel, code)
        if code > 0:
            del values[min(code, 3)]
            values.insert(0 if earlier & bit else 1, value)
        return value

    def field(self, channel, bit, name):
        return self.predict(channel, bit, self.site.lists[name], self.site.missed)

    def add_site(self, last):
        last.lists["next"][0 if last.lists["next"][0] == 0 else 1] = len(self.sites)
        key = list(last.key)
        key[0] = (key[0] + self.number(PCS, self.columns[PCS].byte())) % WORD
        changed = self.columns[FIELDS].byte()
        for i in (i for i in range(8) if changed >> i & 1):
            value = self.columns[FIELDS].varint()
            key[i] = (key[i] + (value >> 1 ^ -(value & 1))) % WORD if i == 1 else value
        self.sites.append(new_site(key, self.group.address))

    def visit(self, grouped=True):
        last_misses, self.misses = self.misses, next(self.all_misses)
        if len(self.sites) == 32768:
            self.drop_sites()
        if grouped:
            number = self.predict(GROUPS, GROUP, self.group.lists["next"], last_misses)
            self.group = self.groups[number % 256]
        last = self.group.site
        number = self.predict(SITES, SITE, last.lists["next"], last.missed_next)
        self.follows = None if number else last
        if number == 0:
            self.add_site(last)
        last.missed_next = self.misses
        self.site = self.group.site = self.sites[number or -1]
        return self.site.key

    def end_visit(self):
        """Gives the unknown fields."""
        strings = [self.columns[BYTES].counted() if self.site.key[2] & bit else b""
                   for bit in (1, 2)]
        self.site.missed = self.misses
        return strings[0]

    def has(self, bit, value):
        return value if self.site.key[2] >> 2 >> bit & 1 else None

    def next_tick(self):
        self.tick = (self.tick + self.field(TIMES, TIME, "time")) % WORD
        return self.tick

    def address(self):
        base = self.field(BASES, BASE, "base")
        start = ([self.site.address, self.group.address][base] if base < 2
                 else self.history[-1 - (base - 2) % 65536])
        address = (start + self.field(OFFSETS, OFFSET, "offset")) % WORD
        self.site.address = self.group.address = address
        self.history.append(address)
        return address

    def packet(self):
        pc, pkt_id, _, command, size, flags, *_ = self.visit()
        tick = self.next_tick()
        if self.follows and flags & 0x100:
            self.site.address += (pc & -size) - (self.follows.key[0] & -size)
        return packet(tick, command, self.address(), size, self.has(0, flags), self.has(1, pkt_id),
                      self.has(2, pc)) + self.end_visit()

    def inst(self):
        pc, cpu, shape, kind, code, low, high, both = self.visit()
        tick = self.next_tick() if self.has(3, True) else None
        length = shape >> 11
        in_key = (low + WORD * high).to_bytes(16, "little")
        data = in_key[:length] if length <= 16 else self.columns[BYTES].counted()
        values = [self.has(bit, value) for bit, value in
                  enumerate([code, both % 2**32, cpu, tick, kind, both >> 32, data])]
        unknown = self.end_visit()
        accesses = []
        while shape & 1 << 9:
            _, _, shape, size, flags, *_ = self.visit()
            accesses.append((self.address(), size, self.has(0, flags)))
            self.end_visit()
        return inst(pc, *values[:6], accesses, values[6]) + unknown

    def virtual_address(self, physical):
        page = physical // 4096
        known, shift = self.pages.get(page % 4096, (None, 0))
        self.shift = (shift if known == page else self.shift) + self.field(PAGES, PAGE, "page")
        self.pages[page % 4096] = page, self.shift
        return (physical + self.shift) % WORD

    def parent(self, slot, sequence):
        link = self.field(LINKS, PARENTS, slot)
        if link == 4097:
            self.site.parents[slot] = self.columns[BYTES].varint()
        elif link > 0:
            near = link <= 4096
            self.site.parents[slot] = self.sequences[-link] if near else (sequence + link) % WORD
        return self.site.parents[slot]

    def node(self):
        pc, _, _, kind, size, flags, asid, _ = self.visit(grouped=False)
        weighted = self.field(STEPS, WEIGHT, "weight")
        sequence = (self.sequences[-1] + max(weighted, 1) + self.field(STEPS, GAP, "gap")) % WORD
        delay = self.field(TIMES, TIME, "time")
        physical = self.address() if self.has(0, True) else None
        virtual = self.virtual_address(physical or 0) if self.has(5, True) else None
        counts = self.field(COUNTS, PARENTS, "counts")
        orders, registers = divmod(counts, 8) if counts < 64 else divmod(counts - 64, 65536)
        parents = [self.parent(min(i, 5), sequence) for i in range(orders + registers)]
        self.sequences.append(sequence)
        return node(sequence, kind, physical, self.has(1, size), self.has(2, flags),
                    parents[:orders], delay, parents[orders:], weighted - 1 if weighted else None,
                    self.has(4, pc), virtual, self.has(6, asid)) + self.end_visit()
