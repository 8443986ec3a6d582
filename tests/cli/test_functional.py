"""Caches without timing, against small models written for the purpose."""
import csv
import io
import itertools
import json
import random
from pathlib import Path

import pytest

ONLY_L1D = ["--l1i-size", 0, "--l2-size", 0]


def lackey(name, accesses):
    """Accesses are (kind, address, size), with lackey's letters."""
    Path(name).write_text("".join(
        f"{'I ' if kind == 'I' else ' ' + kind} {address:08x},{size}\n"
        for kind, address, size in accesses))
    return name


def loads(name, lines):
    return lackey(name, [access for line in lines
                         for access in (("I", 0x400000, 4), ("L", 64 * line, 8))])


@pytest.fixture
def counters(sim):
    def run(*arguments):
        sim(*arguments, "--stats", "s.csv", "-f")
        with open("s.csv") as file:
            row = list(csv.DictReader(file))[-1]
        return {name: float(value or "nan") for name, value in row.items()
                if "." in name or name == "simInsts"}
    return run


class Cache:
    def __init__(self, sets, ways, below=None, is_fifo=False, through=False, allocates=True):
        self.sets = [{} for _ in range(sets)]
        self.ways, self.below, self.is_fifo = ways, below, is_fifo
        self.through, self.allocates = through, allocates
        self.misses = self.writebacks = 0

    def use(self, line, writes, is_writeback=False):
        lines = self.sets[line % len(self.sets)]
        if line in lines:
            lines[line] = lines[line] if self.is_fifo else lines.pop(line)
        else:
            self.misses += not is_writeback
            if not writes or self.allocates:
                self.bring(lines, line, is_writeback)
        if writes and line in lines and not self.through:
            lines[line] = True
        elif writes and self.below:
            self.below.use(line, True)

    def bring(self, lines, line, is_writeback):
        if self.below and not is_writeback:
            self.below.use(line, False)
        if len(lines) == self.ways:
            victim = next(iter(lines))
            if lines.pop(victim):
                self.writebacks += 1
                if self.below:
                    self.below.use(victim, True, True)
        lines[line] = False


@pytest.mark.parametrize("seed", range(8))
def test_a_random_hierarchy(counters, seed):
    rng = random.Random(seed)
    options, caches, below = [], {}, None
    for name, most in (("l3", 64), ("l2", 24), ("l1d", 6), ("l1i", 4)):
        sets, ways, is_fifo = rng.randint(1, most), rng.randint(1, 5), rng.random() < 0.3
        through, allocates = (name == "l1d" and rng.random() < 0.4 for _ in range(2))
        caches[name] = Cache(sets, ways, below, is_fifo, through, not allocates)
        below = below if name == "l1d" else caches[name]
        options += [f"--{name}-size", 64 * sets * ways, f"--{name}-assoc", ways,
                    f"--{name}-replacement", "fifo" if is_fifo else "lru",
                    f"--{name}-write-policy", "through" if through else "back",
                    f"--{name}-write-allocate", int(not allocates)]
    accesses = [(kind, int(rng.expovariate(1 / 4000)), rng.choice([1, 4, 8, 32]))
                for _ in range(2000) for kind in ("I", rng.choice("LS"))]
    for kind, address, size in accesses:
        for line in range(address // 64, (address + size - 1) // 64 + 1):
            caches["l1i" if kind == "I" else "l1d"].use(line, kind == "S")
    got = counters(lackey("t.txt", accesses), *options)
    for name, cache in caches.items():
        assert got[f"{name}.demandMisses"] + got[f"{name}.extraMisses"] == cache.misses, name
        assert got[f"{name}.writebacks"] == cache.writebacks, name
    assert got["simInsts"] == 2000
    assert got["l1d.mpki"] == pytest.approx(got["l1d.demandMisses"] / 2)


def test_an_access_across_lines_misses_once(counters):
    got = counters(lackey("t.txt", [("I", 0x400000, 4), ("L", 60, 8), ("L", 124, 8), ("M", 60, 8)]))
    assert [got[f"l1d.{name}"] for name in ("demandAccesses", "demandMisses", "accesses::load",
                                            "misses::load")] == [3, 2, 6, 3]


def belady(lines, ways, may_bypass):
    held, misses = set(), 0
    for now, line in enumerate(lines):
        if line not in held:
            misses += 1
            candidates = held | {line} if may_bypass else set(held)
            held.add(line)
            if len(held) > ways:
                future = lines[now + 1:]
                held.remove(max(candidates, key=lambda other: (future + [other]).index(other)))
    return misses


def test_the_textbook_string(counters):
    trace = loads("t.txt", [7, 0, 1, 2, 0, 3, 0, 4, 2, 3, 0, 3, 2, 1, 2, 0, 1, 7, 0, 1])
    options = [trace, *ONLY_L1D, "--l1d-size", 192, "--l1d-assoc", 3, "--optimal"]
    got = counters(*options)
    assert (got["l1d.demandMisses"], got["l1d.optimalMisses"]) == (12, 9)
    assert counters(*options, "--l1d-replacement", "fifo")["l1d.demandMisses"] == 15


@pytest.mark.parametrize("ways", [1, 2, 5])
def test_the_optimum_is_beladys(counters, ways):
    rng = random.Random(ways)
    lines = [int(rng.expovariate(1 / 9)) for _ in range(600)]
    got = counters(loads("t.txt", lines), *ONLY_L1D, "--l1d-size", 128 * ways, "--l1d-assoc", ways,
                   "--optimal")
    for name, may_bypass in (("optimalMisses", False), ("optimalBypassMisses", True)):
        assert got[f"l1d.{name}"] == sum(
            belady([line for line in lines if line % 2 == parity], ways, may_bypass)
            for parity in (0, 1))


def test_prefetch_accuracy_and_coverage(counters):
    got = counters(loads("t.txt", range(100)), *ONLY_L1D, "--l1d-prefetcher", "tagged:degree=1")
    assert [got[f"l1d.{name}"] for name in ("demandMisses", "prefetchesIssued", "prefetchAccuracy",
                                            "prefetchCoverage")] == [1, 100, 0.99, 0.99]
    got = counters(loads("t.txt", range(0, 200, 2)), *ONLY_L1D, "--l1d-prefetcher", "next-line",
                   "--l1d-size", 256, "--l1d-assoc", 4)
    assert (got["l1d.prefetchAccuracy"], got["l1d.prefetchesUnused"]) == (0, 98)


def test_warmup(sim, counters):
    trace = loads("t.txt", [*range(50), *range(60)])
    got = counters(trace, "--warmup", 50)
    assert (got["simInsts"], got["l1d.demandAccesses"], got["l1d.demandMisses"]) == (60, 60, 10)
    assert "within --warmup" in sim(trace, "--warmup", 1000, status=None).stderr


def test_cores_have_private_caches_under_a_shared_one(counters):
    traces = [loads(name, [*range(12)] * 3) for name in ("a.txt", "b.txt")]
    options = ["--cores", "--l1d-size", 256, "--l1d-assoc", 4, "--l2-size", 1024]
    got = counters(*traces, *options)
    assert (got["l1d.demandMisses"], got["l2.misses::load"]) == (72, 72)
    got = counters(*traces, *options, "--shared-addresses")
    assert (got["l1d.demandMisses"], got["l2.misses::load"]) == (72, 12)


def test_threads_have_private_caches(counters):
    Path("t.csv").write_text("".join(f"r,0x{64 * line:x},4,{thread},0,0,{thread},0x10\n"
                                     for line, thread in itertools.product(range(5), range(3))))
    got = counters("t.csv", "--functional")
    assert (got["l1d.demandMisses"], got["l2.demandMisses"]) == (15, 5)


def test_misses_by_pc(sim):
    lackey("t.txt", [access for line in range(20) for access in (
        ("I", 0x10, 4), ("L", 4096 + 64 * line, 8), ("I", 0x14, 4), ("S", 1 << 20, 8))])
    sim("t.txt", "--by-pc", "pcs.csv")
    with open("pcs.csv") as file:
        rows = {int(row["pc"], 16): row for row in csv.DictReader(file)}
    assert [(rows[pc]["executions"], rows[pc]["l1Misses"]) for pc in (0x10, 0x14)] == [
        ("20", "20"), ("20", "1")]


def test_the_log_adds_up_to_the_counters(sim, counters):
    rng = random.Random(1)
    trace = lackey("t.txt", [(kind, rng.randrange(1 << 14), 8)
                             for _ in range(500) for kind in ("I", rng.choice("LSM"))])
    options = [trace, "--l1d-size", 1024, "--l2-size", 4096, "--l1d-prefetcher", "tagged"]
    got = counters(*options)
    rows = list(csv.DictReader(io.StringIO(sim(*options, "--log-accesses", "-").stdout)))
    for level, name in (("L1", "l1d"), ("L1I", "l1i"), ("L2", "l2")):
        assert sum(row["level"] == level for row in rows) == sum(
            value for key, value in got.items()
            if key.startswith(f"{name}.accesses::") and "total" not in key)
    assert sum(int(row["size"]) for row in rows if row["level"] == "DRAM") == (
        got["memory.bytesRead"] + got["memory.bytesWritten"])


def test_emitted_requests_have_times(sim):
    Path("t.txt").write_text("9 4096\n19 8192\n4 12288\n")
    sim("t.txt", "--from", "ramulator-cpu", "--emit", "dram=dramsim3://a")
    sim("a", "--emit", "dram=dramsim3://b")
    for name in "ab":
        assert Path(name).read_text().split()[2::3] == ["0", "10", "30"]


def test_a_gpu_trace(generate, dump, counters):
    generate("-o", "app.tpk", "--to", "tpk", "--kernels", 2, "--blocks", 2)
    totals = json.loads(dump("app.tpk", "--check", "--format", "json").stdout)
    got = counters("app.tpk", "--functional")
    assert got["simInsts"] == totals["instructions"]
    assert 0 < got["l1d.demandMisses"] < got["l1d.demandAccesses"]


@pytest.mark.parametrize("options, message", [
    (["--l3-prefetcher", "stride"], "needs a --l3-size above 0"),
    (["--l1d-size", "1000"], "must be a multiple of its 8 ways of 64 bytes"),
    (["--l2-replacement", "best"], "--l2-replacement: no replacement policy is called 'best'"),
    (["--l2-prefetcher", "stride:table_assoc=7"], "table_assoc must divide table_entries"),
])
def test_refusals(sim, options, message):
    result = sim(loads("t.txt", [1]), *options, status=None)
    assert result.returncode != 0 and message in result.stderr


@pytest.mark.parametrize("options", [[], ["--l1d-size", "1536", "--l1i-size", 0],
                                     ["--l1d-size", 512, "--l1d-write-allocate", 0]])
def test_a_log_changes_no_count(sim, counters, options):
    """With a log, every access is listed and looked up; without one, most take a short cut."""
    chance = random.Random(1)
    lackey("t", [(chance.choice("IIILSM"), int(chance.expovariate(1 / 900)),
                  chance.choice([1, 4, 8, 64, 200])) for _ in range(5000)])
    logged = ["--log-accesses", "log.csv", "-f"]
    assert json.dumps(counters("t", *options)) == json.dumps(counters("t", *options, *logged))
    assert sim("t", *options).stdout == sim("t", *options, *logged).stdout
