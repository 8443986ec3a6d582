"""A second decoder of per-thread accesses, which follows docs/format-threads.md step by step."""
from dataclasses import dataclass, replace
from itertools import count

from container import WORD, Column, columns_of, unzigzag

TOKENS, CHANGES, IDS, SITES, PCS, SIZES, KINDS, TEXT, NUMBERS = 0, 1, 4, 8, 9, 10, 17, 18, 19
THREADS, ADDRESSES, DISTANCES = range(2, 4), range(11, 15), range(15, 17)
MOST_ENTRIES, HISTORY = 131072, 65536


@dataclass
class Thread:
    ids: list
    address: int = 0
    site: int = 0
    jump: int = 0


@dataclass
class Site:
    pc: int = 0
    size: int = 0
    is_write: bool = False
    address: int = 0
    thread_id: int = 0
    stride: int = 0
    step: int = 0
    offset: int = 0
    after_row: int = 0
    after_thread: int = 0


class Chunk:
    """`used` collects the modes and kinds that its rows have had."""

    def __init__(self, frame):
        self.columns = [Column(data) for data in columns_of(frame, 23)]
        self.history, self.slots = [0] * HISTORY, [0] * 16
        self.distance, self.extra, self.used = 0, b"", set()
        self.restart()

    def restart(self):
        self.threads, self.sites = [Thread([0] * 4)], [Site()]
        self.last_thread = self.last_site = 0

    def back(self, distance):
        return self.history[-(distance or HISTORY)]

    def spread(self, numbers):
        value = 0
        for place in count():
            byte = self.columns[numbers[min(place, len(numbers) - 1)]].byte()
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value

    def new_thread(self):
        thread_id, block, warp, local = self.threads[-1].ids
        self.threads.append(Thread([thread_id + 1 & WORD, block, warp, local + 1 & WORD],
                                   self.back(1)))
        return len(self.threads) - 1

    def find_thread(self, mode):
        last = self.last_thread
        if mode == 0:
            return last + 1 if last + 1 < len(self.threads) else self.new_thread()
        if mode == 3:
            code = self.spread(THREADS)
            self.threads[last].jump = last + unzigzag(code) if code else self.new_thread()
        return last if mode == 1 else self.threads[last].jump

    def find_site(self, mode, thread):
        last = self.sites[self.last_site]
        if mode < 3:
            return (self.last_site, last.after_row, self.sites[thread.site].after_thread)[mode]
        number = self.columns[SITES].varint()
        if number == 0:
            self.sites.append(replace(last, pc=last.pc + self.columns[PCS].signed() & WORD))
        return number or len(self.sites) - 1

    def read_changes(self, thread, site):
        changes = self.columns[CHANGES].byte()
        for bit in range(4):
            if changes >> bit & 1:
                thread.ids[bit] = thread.ids[bit] + self.columns[IDS + bit].signed() & WORD
        if changes & 16:
            site.size = self.columns[SIZES].varint()
        site.is_write ^= bool(changes & 32)
        return changes

    def find_address(self, mode, thread, site):
        if mode == 4:
            self.distance = self.spread(DISTANCES)
        difference = unzigzag(self.spread(ADDRESSES)) if mode > 4 else 0
        return (site.address + (thread.ids[0] - site.thread_id) * site.stride,
                site.address + site.step, thread.address + site.offset, self.back(self.distance),
                self.back(self.distance), site.address, thread.address,
                self.back(1))[mode] + difference & WORD

    def read_extra(self, address):
        self.extra = b""
        for cell, kind in enumerate(iter(self.columns[KINDS].byte, 0)):
            self.used.add(("kind", kind))
            if kind == 1:
                self.extra += self.columns[TEXT].counted()
                continue
            base = self.slots[cell % 16] if kind < 4 else address
            number = self.slots[cell % 16] = base + self.columns[NUMBERS + cell % 4].signed() & WORD
            self.extra += (b",0x%x" if kind % 2 else b",%d") % number

    def update(self, thread_number, site_number, address):
        thread, site = self.threads[thread_number], self.sites[site_number]
        step = address - site.address & WORD
        if step == site.step and thread.ids[0] == site.thread_id + 1 & WORD:
            site.stride = step
        site.step, site.offset = step, address - thread.address
        site.address = thread.address = address
        site.thread_id = thread.ids[0]
        if site_number != self.last_site:
            self.sites[self.last_site].after_row = site_number
        self.sites[thread.site].after_thread = site_number
        thread.site = self.last_site = site_number
        self.last_thread = thread_number
        self.history.append(address)

    def row(self):
        """The next row, as a line of the CSV."""
        if MOST_ENTRIES in (len(self.threads), len(self.sites)):
            self.used.add("restart")
            self.restart()
        token = self.columns[TOKENS].byte()
        modes = {"thread": token & 3, "site": token >> 2 & 3, "address": token >> 4 & 7}
        self.used.update(modes.items())
        thread_number = self.find_thread(modes["thread"])
        thread = self.threads[thread_number]
        site_number = self.find_site(modes["site"], thread)
        site = self.sites[site_number]
        changes = self.read_changes(thread, site) if token & 128 else 0
        address = self.find_address(modes["address"], thread, site)
        if changes & 64:
            self.read_extra(address)
        self.update(thread_number, site_number, address)
        return b"%c,0x%x,%d,%d,%d,%d,%d,0x%x%s\n" % (b"rw"[site.is_write], address, site.size,
                                                     *thread.ids, site.pc, self.extra)
