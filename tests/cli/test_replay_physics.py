"""What must hold in the CPU model for any system and any trace. Both are drawn from a seed."""
import csv
import math
import os
import random
from collections import Counter

import pytest

from replay_runs import System, read_dumps, total, write_trace

SEEDS = range(int(os.environ.get("TRACEPACK_SEEDS", 16)))
MEMORIES = ["DDR3_1600_8x8", "DDR4_2400_4x16", "DDR5_6400_4x8", "LPDDR5_6400_1x16_BG_BL32",
            "LPDDR5_5500_1x16_BG_BL16", "HBM_2000_4H_1x64", "SimpleMemory"]
REPLACEMENTS = ["lru", "lru", "fifo", "random", "tree-plru", "brrip", "ship", "second-chance"]
# None, uncacheable, load-linked, locked, swap, and two software prefetches.
FLAGS = [0] * 40 + [0x400, 0x200000, 0x100000, 0x400000, 0x1000000, 0x2000000]
DRAM_BURSTS = r".*\.dram(_2)?\.(read|write)Bursts"
UNCACHEABLE_BASE = 1 << 30


def random_system(rng):
    options = {"mem-type": rng.choice(MEMORIES), "mem-channels": rng.choice([1, 1, 2, 3]),
               "cpu-clock": rng.choice(["250t", "500t"]), "membus-width": rng.choice([8, 16, 64]),
               "membus-filters-snoops": rng.choice([1, 1, 0])}
    if options["mem-type"] != "SimpleMemory":
        options.update({
            "mem-pseudo-channels": rng.choice([1, 1, 2]),
            "dram-page-policy": rng.choice(["open", "open_adaptive", "close", "close_adaptive"]),
            "dram-scheduler": rng.choice(["fr-fcfs", "fcfs"]),
            "dram-read-buffer-size": rng.choice([2, 32]),
            "dram-write-buffer-size": rng.choice([2, 5, 64]),
            "dram-trp": "15ns", "dram-trefi": "2015ns"})
    levels = ["l1i", "l1d", "l2", "l3"][:rng.choice([2, 3, 3, 4])]
    for cache in levels:
        options.update({
            f"{cache}-size": rng.choice([256, 1024, 4096]), f"{cache}-assoc": rng.choice([1, 2, 4]),
            f"{cache}-mshrs": rng.choice([1, 4, 16]), f"{cache}-write-buffers": rng.choice([1, 8]),
            f"{cache}-tgts-per-mshr": rng.choice([2, 20]),
            f"{cache}-replacement": rng.choice(REPLACEMENTS),
            f"{cache}-prefetcher": rng.choice(["none", "none", "next-line", "tagged", "stride"]),
            f"{cache}-writeback-clean": rng.choice([0, 0, 1]),
            f"{cache}-clusivity": rng.choice(["mostly_incl", "mostly_incl", "mostly_excl"])})
    return [f"--{name}={value}" for name, value in options.items()]


def random_accesses(rng, count):
    """Whether each writes, its address, size and flags. Cores meet in a few lines."""
    cursor = 0
    for _ in range(count):
        cursor = cursor + 8 if rng.random() < 0.8 else rng.randrange(1 << 20) * 64
        size, flags = rng.choice([8, 8, 8, 64]), rng.choice(FLAGS)
        address = rng.choice([cursor, rng.randrange(512), rng.randrange(1 << 13)]) // size * size
        yield rng.random() < 0.4, address + UNCACHEABLE_BASE * (flags == 0x400), size, flags


def packets(rng, start=0):
    tick, gap = start, rng.choice([100, 3000, 40000])
    for write, address, size, flags in random_accesses(rng, 1000):
        tick += rng.randrange(gap)
        flags = 0x100 if not write and rng.random() < 0.1 else flags & 0x400
        yield f"{'rw'[write]},{address},{size},{flags},{tick},{rng.randrange(1, 4) * 4}"


def nodes(rng):
    for number, (write, address, size, flags) in enumerate(random_accesses(rng, 1000), 1):
        parents = [number - rng.randrange(1, 9)] * (number > 8 and rng.random() < 0.7)
        yield (f"{number},{rng.randrange(1, 4) * 4},0,{['LOAD', 'STORE'][write]},{address},{size},"
               f"{flags},{rng.choice([0, 500, 2000])}::" + "".join(f",{p}" for p in parents))


def run(sim, traces, *options):
    names = [write_trace(lines, f"core{core}.txt") for core, lines in enumerate(traces)]
    sim(*names, *["--cores"] * (len(names) > 1), *options, "--stats", "stats.txt", "-f")
    return read_dumps("stats.txt")[-1]


def check_peaks(stats):
    assert all(value <= 1 for name, value in stats.items() if name.endswith(".utilization"))
    assert all(value <= 100 for name, value in stats.items() if name.endswith(".busUtil"))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_packet_is_answered_once_and_the_log_adds_up(sim, seed):
    rng = random.Random(seed)
    cores = rng.choice([1, 2, 4])
    stats = run(sim, [packets(rng) for _ in range(cores)], *random_system(rng),
                "--log-accesses", "log.csv")
    assert total(stats, r"system\.tgen\d*\.total(Reads|Writes)") == 1000 * cores
    check_peaks(stats)

    with open("log.csv") as file:
        rows = list(csv.DictReader(file))
    counts = Counter((row["level"], row["outcome"]) for row in rows)
    for level, name in [("L1I", r"(l1i|tgen\d\.icache)"), ("L1", r"(l1d|tgen\d\.dcache)"),
                        ("L2", "l2"), ("L3", "l3")]:
        def counted(counter):
            return total(stats, rf"system\.{name}\.\w+\.{counter}::total")
        assert counts[level, "hit"] == counted("hits")
        assert counts[level, "pending_hit"] == counted("mshrHits")
        assert counts[level, "pending_hit"] + counts[level, "miss"] == counted("misses")
        assert counts[level, "bypass"] == counted("mshrUncacheable")
    for kind, counter in [("read", "bytesReadSys"), ("write", "bytesWrittenSys")]:
        assert total(stats, r".*\." + counter) == sum(
            int(row["size"]) for row in rows if (row["level"], row["type"]) == ("DRAM", kind))
    assert counts["DRAM", "row_hit"] == total(stats, r".*RowHits")
    assert counts["DRAM", "row_hit"] + counts["DRAM", "row_miss"] == total(
        stats, DRAM_BURSTS)


@pytest.mark.parametrize("seed", SEEDS)
def test_cores_that_share_lines_all_finish(sim, seed):
    rng = random.Random(seed)
    cores = rng.choice([1, 2, 3, 8])
    stats = run(sim, [nodes(rng) for _ in range(cores)], *random_system(rng))
    assert stats["simOps"] == 1000 * cores
    check_peaks(stats)


def private_l2s(cores):
    system = System().memory()
    for core in range(cores):
        name = f"system.cpu{core}"
        system.core(l1={}).add(f"{name}.d", mem_side=f"{name}.bus.cpu_side_ports[0]")
        system.add(f"{name}.bus", type="CoherentXBar", mem_side_ports=f"{name}.l2.cpu_side")
        system.add(f"{name}.l2", type="Cache", mem_side=f"system.membus.cpu_side_ports[{core}]")
    return system.write()


@pytest.mark.parametrize("options", [[], ["--l2-size=4096"]])
def test_a_line_that_one_core_writes_back_is_found_by_another(sim, options):
    traces = [["u,4096,64,0"], ["r,4096,8,1000000"]]
    stats = run(sim, traces, "--map-u", "WritebackDirty", *options)
    assert total(stats, DRAM_BURSTS) == 0


@pytest.mark.parametrize("seed", sorted({*SEEDS, 61}))
def test_private_l2s_answer_once_whatever_is_written_back_into_them(sim, seed):
    rng = random.Random(seed)
    traces = [[line.replace("w", "u") if rng.random() < seed % 3 / 10 else line
               for line in packets(rng)] for _ in range(3)]
    stats = run(sim, traces, "--gem5-config", private_l2s(3), "--map-u", "WritebackDirty",
                *random_system(rng))
    assert total(stats, r"system\.tgen\d\.total(Reads|Writes)") == sum(
        not line.startswith("u") for trace in traces for line in trace)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_work_takes_the_same_time_at_any_age(sim, seed):
    # Every clock, the command window and the refresh interval divide this.
    period = 2000000
    durations = set()
    for start in [period, 12345 * period, 10**12 * 500]:
        rng = random.Random(seed)
        durations.add(run(sim, [packets(rng, start)], *random_system(rng))["simTicks"] - start)
    assert len(durations) == 1


@pytest.mark.parametrize("memory", MEMORIES[:-1])
@pytest.mark.parametrize("stride", [64, 8192 + 64, 1 << 20])
def test_a_flood_keeps_a_dram_below_its_peak_and_its_rate_of_activations(sim, memory, stride):
    flood = [f"{'rrw'[n // 50 % 3]},{stride * n},64,0" for n in range(3000)]
    options = ["--l1i-size=0", "--l1d-size=0", "--membus-width=64", "--sys-clock=10GHz",
               "--mem-type", memory, "--dram-txaw=40ns"]
    stats = run(sim, [flood], *options)
    check_peaks(stats)
    activations = total(stats, DRAM_BURSTS) - total(stats, r".*RowHits")
    ranks = 2 if memory.startswith("DDR3") else 1
    assert activations <= ranks * 4 * (math.ceil(stats["simTicks"] / 40000) + 1)
