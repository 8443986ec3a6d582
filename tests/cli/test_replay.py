"""Replay of gem5's elastic and packet traces. Expected ticks are worked out from the defaults."""
import csv
import random
from pathlib import Path

import pytest

from replay_runs import comp, load, read_dumps, run_replay, store, total, write_trace
from trace_cpu_model import Node, finishing_tick

CYCLE = 500
BUS_CYCLE = 1000
L1_LOOKUP = L1_RESPONSE = 2 * CYCLE
L2_LOOKUP = L2_RESPONSE = 20 * CYCLE
BUS_REQUEST = (3 + 4 + 1) * BUS_CYCLE  # front end, forwarding, snoop filter
BUS_RESPONSE = 2 * BUS_CYCLE
LINE_ON_BUS = (1 + 64 // 16) * BUS_CYCLE
SIMPLE_LATENCY = 30000
SIMPLE = ["--mem-type", "SimpleMemory"]
MISS = L1_LOOKUP + BUS_REQUEST + SIMPLE_LATENCY + BUS_RESPONSE + L1_RESPONSE

DRAM_CYCLE = 1250
RCD = CL = RP = 13750
BURST = 5000
CONTROLLER = 10000 + 10000
FAST_L1 = ["--l1i-clock", "cpu-clock", "--l1d-clock", "cpu-clock"]
NO_CACHES = ["--l1i-size", "0", "--l1d-size", "0"]

DCACHE = "system.l1d."
DSIDE = "system.cpu..dside."
DRAM = "system.mem_ctrls.dram."
FETCH, UNCACHEABLE, STRICT, PREFETCH = 0x100, 0x400, 0x800, 0x1000000


@pytest.fixture
def replay(sim):
    """With L1 on the CPU's clock, which keeps the sums short."""
    return lambda lines, *options: run_replay(sim, lines, *FAST_L1, *options)


def test_a_chain_takes_the_sum_of_its_delays(replay):
    # The first delay is the time before the trace began.
    chain = [comp(1, 77000)] + [comp(n, 1500, registers=[n - 1]) for n in range(2, 1001)]
    stats = replay(chain)
    assert stats["simTicks"] == stats[DSIDE + "dataLastTick"] == 999 * 1500
    assert stats["system.cpu.numOps"] == 1000
    assert stats["system.cpu.cpi"] == pytest.approx(999 * 3 / 1000)


def test_a_delay_starts_at_a_clock_edge(replay):
    chain = [comp(1), comp(2, 600, order=[1]), comp(3, 600, order=[2])]
    assert replay(chain)["simTicks"] == 2 * CYCLE + 600
    assert replay(chain, "--cpu-clock", "5GHz")["simTicks"] == 600 + 600
    assert replay(chain, "--freq-multiplier", "2")["simTicks"] == CYCLE + 300


@pytest.mark.parametrize("cycle", [2**64 // CYCLE**2 - 1, 2**64 // CYCLE**2 + 1, 2**61 // CYCLE])
def test_cycles_are_exact_late_in_a_run(sim, cycle):
    last_tick = (cycle + 1) * CYCLE - 1
    sim(write_trace([f"r,0,4,{last_tick}"]), "--log-accesses", "log.csv")
    with open("log.csv") as log:
        assert int(next(csv.DictReader(log))["cycle"]) == cycle


def test_a_trace_without_delays_is_read_to_its_end(replay):
    stats = replay([comp(n, order=[n - 1]) for n in range(1, 1001)])
    assert (stats["simTicks"], stats["simOps"]) == (0, 1000)


def test_independent_loads_overlap(replay):
    stats = replay([load(n, 64 * n) for n in range(1, 5)], *SIMPLE)
    # The lines share the bus, and the core notices the last one a cycle after it arrives.
    assert stats["simTicks"] == MISS + 3 * LINE_ON_BUS + CYCLE
    assert stats[DCACHE + "demandMisses::total"] == stats["system.mem_ctrls.readReqs"] == 4


def test_dependent_loads_do_not_overlap(replay):
    stats = replay([load(n, 64 * n, registers=[n - 1]) for n in range(1, 5)], *SIMPLE)
    # Each later load is sent a cycle after the response, and then waits for the bus clock's edge.
    assert stats["simTicks"] == MISS + 3 * (CYCLE + CYCLE + MISS) + CYCLE


def test_a_full_load_buffer_holds_loads_back(replay):
    loads = [load(n, 64 * n) for n in range(1, 5)]
    round_trip = CYCLE + CYCLE + MISS
    assert replay(loads, *SIMPLE, "--load-buffer-size", 1)["simTicks"] == (
        MISS + 3 * round_trip + CYCLE)
    assert replay(loads, *SIMPLE, "--load-buffer-size", 2)["simTicks"] == (
        MISS + LINE_ON_BUS + round_trip + CYCLE)


def test_a_full_store_buffer_holds_stores_back(replay):
    stats = replay([store(1, 0), store(2, 64)], *SIMPLE, "--store-buffer-size", 1)
    assert stats["simTicks"] == MISS + (CYCLE + CYCLE + MISS) + CYCLE


@pytest.mark.parametrize("rob, weight, groups", [(12, 0, 1), (4, 0, 3), (12, 2, 3), (1, 0, 12)])
def test_a_full_rob_issues_in_groups(replay, rob, weight, groups):
    stats = replay([comp(n, 2000, weight=weight) for n in range(1, 13)], "--rob-size", rob)
    # A group issues a cycle after the one before has finished.
    assert stats["simTicks"] == (groups - 1) * (CYCLE + 2000)
    assert stats["system.cpu.numOps"] == 12 * (1 + weight)


def test_a_miss_at_the_head_of_the_rob_stalls_what_does_not_fit(replay):
    trace = [load(1, 0), comp(2, 60000, weight=38), comp(3, 60000)]
    assert replay(trace, *SIMPLE, "--rob-size", 41)["simTicks"] == 60000
    assert replay(trace, *SIMPLE)["simTicks"] == 60000 + 60000


def test_only_registers_and_stores_wait_for_a_loads_data(replay):
    def end(child):
        return replay([load(1, 0), child], *SIMPLE)["simTicks"]

    assert end(comp(2, 90000, order=[1])) == 90000
    assert end(comp(2, 90000, order=[1], registers=[1])) == 90000
    assert end(comp(2, 90000, registers=[1])) == MISS + 90000
    assert end(store(2, 0, 90000, order=[1])) == MISS + 90000 + L1_LOOKUP + CYCLE


@pytest.mark.parametrize("parents", [{"order": [1]}, {"registers": [1]}])
def test_a_child_read_after_its_load_was_sent_waits_for_the_response(replay, parents):
    trace = [load(1, 0), comp(2, 1000, order=[1]), comp(3), comp(4), comp(5), comp(6, 2000),
             comp(7, 90000, **parents)]
    assert replay(trace, *SIMPLE, "--window-size", 3)["simTicks"] == MISS + 90000


def test_strictly_ordered_accesses_are_not_sent(replay):
    stats = replay([load(1, 0, flags=STRICT), store(2, 0, 500, registers=[1], flags=STRICT)])
    assert stats["simTicks"] == 500
    assert [stats[DSIDE + name] for name in ("numSOLoads", "numSOStores", "numSendAttempted")] == [
        1, 1, 0]


def test_an_access_is_cut_at_the_end_of_its_line(replay):
    stats = replay([load(1, 62)])
    assert stats[DSIDE + "numSplitReqs"] == stats[DCACHE + "demandAccesses::total"] == 1


def test_a_refused_request_stops_all_execution(replay):
    stats = replay([load(1, 0), load(2, 64), comp(3), comp(4, 90000, order=[3])], *SIMPLE,
                   "--l1d-mshrs", 1)
    # The cache calls for a retry a tick after the line arrives.
    assert stats["simTicks"] == MISS - L1_RESPONSE + CYCLE + 90000
    assert stats[DSIDE + "numSendFailed"] == stats[DSIDE + "numRetrySucceeded"] == 1


def test_a_starved_load_does_not_hold_the_window(replay):
    chain = [load(n, 0, registers=[n - 1 - (n == 3)]) for n in range(3, 3000)]
    stats = replay([load(1, 0), load(2, 0), *chain], "--load-buffer-size", 1, "--window-size", 4)
    assert (stats["simOps"], stats["system.cpu.numOps"]) == (2999, 2)


def random_graph(rng):
    nodes, sequence = [], 0
    for _ in range(600):
        sequence += rng.choice([1, 1, 1, 3])
        recent = range(max(sequence - 12, 0), sequence)
        kind = rng.choice(["COMP", "COMP", "LOAD", "STORE"])
        is_sent = kind == "LOAD" and rng.random() < 0.9
        nodes.append(Node(sequence, kind, rng.choice([0, 500, 500, 1000, 3000, 700]),
                          sorted(set(rng.choices(recent, k=rng.randrange(2)))),
                          sorted(set(rng.choices(recent, k=rng.randrange(3)))),
                          rng.choice([0, 0, 1, 5]), flags=0 if is_sent else STRICT))
    return nodes


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_finish_when_a_plain_model_says(replay, seed):
    rng = random.Random(seed)
    nodes = random_graph(rng)
    rob, loads, stores, window = (rng.choice(sizes) for sizes in (
        [3, 16, 40, 400], [1, 3, 16], [1, 16], [2, 9, 120]))
    # Memory that never refuses, and answers between two of the core's events.
    Path("direct.ini").write_text("[cpu]\ntype=TraceCPU\ndcache_port=ram.port\n"
                                  "[ram]\ntype=SimpleMemory\nlatency=5060\nbandwidth=0\n")
    fixed_latency = ["--gem5-config", "direct.ini"]
    stats = replay(nodes, *fixed_latency, "--rob-size", rob, "--load-buffer-size", loads,
                   "--store-buffer-size", stores, "--window-size", window)
    assert stats["simTicks"] == finishing_tick(nodes, CYCLE, 5060, rob, loads, stores, window)


def test_the_fetch_trace_runs_beside_the_data(replay):
    write_trace([f"r,0,16,{FETCH},4000,0", f"r,16,16,{FETCH},104000,16"], "fetch.txt")
    stats = replay([comp(1, 5000), comp(2, 500, order=[1])], "--inst-trace-file", "fetch.txt")
    assert stats[DSIDE + "dataLastTick"] == 5000 - 4000 + 500
    assert stats["simTicks"] == stats["system.cpu..iside.instLastTick"] == 100000
    assert stats["system.l1i.demandHits::cpu.inst"] == 1


def test_a_refused_fetch_delays_later_fetches_but_not_later_packets(replay):
    packets = ["r,0,4,0", "r,64,4,500", "r,0,4,200500"]
    write_trace(packets, "fetch.txt")
    stats = replay([comp(1)], *SIMPLE, "--inst-trace-file", "fetch.txt", "--l1i-mshrs", 1)
    assert stats["simTicks"] == (MISS - L1_RESPONSE + 1) + 200000
    assert replay(packets, *SIMPLE, "--l1d-mshrs", 1)["simTicks"] == 200500 + L1_LOOKUP


def test_packets_go_to_the_cache_that_their_flags_name(replay):
    stats = replay([f"r,0,4,{FETCH},1000,0", "r,0,4,0,2000,0", "w,4,4,0,3000,0",
                    f"r,0,4,{UNCACHEABLE},4000,0", "r,60,8,0,900000,0"])
    assert stats["system.l1i.demandAccesses::total"] == 1
    assert [stats[f"{DCACHE}{name}::total"] for name in (
        "demandHits", "demandMisses", "demandMshrHits", "demandMshrMisses",
        "overallMshrUncacheable")] == [1, 3, 1, 2, 1]
    assert stats["system.tgen.numPackets"] == 5


@pytest.mark.parametrize("policy, hits", [("lru", 2), ("fifo", 1)])
def test_replacement(replay, policy, hits):
    way = 32 * 1024
    packets = [f"{command},{way * line},4,{200000 * step}"
               for step, (command, line) in enumerate(zip("rwrrr", [0, 1, 0, 2, 0]))]
    stats = replay(packets, "--l1d-replacement", policy)
    assert stats[DCACHE + "demandHits::total"] == hits
    assert stats[DCACHE + "replacements"] == 3 - hits
    assert stats["system.mem_ctrls.writeReqs"] == 1


def test_a_write_of_a_whole_line_reads_nothing(replay):
    assert replay(["w,0,64,0", "w,64,32,0"])["system.mem_ctrls.readReqs"] == 1


def test_l2_serves_what_l1_lost(replay):
    packets = ["r,0,4,0", "r,64,4,200000", "r,0,4,400000"]
    stats = replay(packets, "--l1d-size", 64, "--l1d-assoc", 1, "--l2cache")
    l2_hit = L1_LOOKUP + CYCLE + L2_LOOKUP + CYCLE + L1_RESPONSE
    assert stats["simTicks"] == 400000 + l2_hit
    assert stats["system.l2.demandHits::tgen"] == 1
    assert stats["system.l2.demandMisses::total"] == 2


def test_the_levels_add_up(replay):
    rng = random.Random(1)
    packets = [f"{rng.choice('rrw')},{rng.randrange(1 << 15) * 4},4,{tick * 300}"
               for tick in range(20000)]
    stats = replay(packets, "--l1d-size", "4KiB", "--l2-size", "32KiB", "--mem-channels", 2,
                   "--l2-write-buffers", 1, "--dram-write-buffer-size", 4,
                   "--dram-read-buffer-size", 1)
    assert stats["system.tgen.totalReads"] + stats["system.tgen.totalWrites"] == 20000
    assert stats["system.l2.demandAccesses::total"] == stats[DCACHE + "demandMshrMisses::total"]
    assert stats["system.l2.WritebackDirty.hits::total"] == stats[DCACHE + "writebacks::total"]
    assert total(stats, ".*readReqs") == stats["system.l2.demandMshrMisses::total"]
    assert total(stats, ".*writeReqs") == stats["system.l2.writebacks::total"] > 0
    assert stats["system.mem_ctrls1.readBursts"] == (
        stats["system.mem_ctrls1.dram.readBursts"] + stats["system.mem_ctrls1.servicedByWrQ"])


def test_a_software_prefetch_is_answered_at_once_and_brings_its_line(replay):
    trace = [load(1, 0, flags=PREFETCH), load(2, 0, 200000, registers=[1])]
    stats = replay(trace, *SIMPLE)
    assert stats["simTicks"] == L1_LOOKUP + 200000 + L1_LOOKUP + CYCLE
    assert stats[DCACHE + "SoftPFReq.misses::total"] == stats[DCACHE + "demandHits::total"] == 1


def test_a_dirty_line_comes_from_the_core_that_has_it(sim):
    write_trace(["w,0,4,0", "r,0,4,600000"], "first.txt")
    write_trace(["r,0,4,200000", "w,0,4,400000"], "second.txt")
    sim("--cores", "first.txt", "second.txt", "--stats", "stats.txt")
    stats = read_dumps("stats.txt")[-1]
    assert stats["system.mem_ctrls.readReqs"] == stats["system.membus.transDist::UpgradeReq"] == 1
    assert stats["system.tgen0.dcache.demandMisses::total"] == 2


@pytest.mark.parametrize("clusivity, reads", [("mostly_incl", 30), ("mostly_excl", 6)])
def test_an_exclusive_cache_adds_its_size_to_the_one_above(replay, clusivity, reads):
    packets = [f"r,{n % 6 * 64},4,{200000 * n}" for n in range(30)]
    stats = replay(packets, "--l1d-size", 256, "--l1d-assoc", 4, "--l2-size", 256, "--l2-assoc", 4,
                   "--l2-clusivity", clusivity, "--l1d-writeback-clean", int(reads == 6))
    assert stats["system.mem_ctrls.readReqs"] == reads


def test_a_prefetcher_stays_in_its_page(replay):
    stats = replay([f"r,{64 * n},4,{200000 * n}" for n in range(128)], "--l1d-prefetcher", "tagged")
    assert stats[DCACHE + "demandMisses::total"] == 2
    assert stats[DCACHE + "prefetcher.pfUseful"] == 126


@pytest.mark.parametrize("options, first_channel", [
    (["--mem-channels", 3], 32), (["--mem-channels", 2], 96),
    (["--mem-channels", 2, "--mem-channels-intlv", 256], 48),
    (["--mem-channels", 2, "--xor-low-bit", 8], 48)])
def test_channels_take_turns(replay, options, first_channel):
    stats = replay([f"r,{128 * n},64,0" for n in range(96)], *options)
    assert stats["system.mem_ctrls0.readReqs"] == first_channel


ROW = 8192 * 16  # to the next row of the same bank
REFRESH = 7800000


@pytest.mark.parametrize("address, tick, wait", [
    (64, 200000, 0), (8192, 200000, RCD), (ROW, 200000, RP + RCD),
    (64, REFRESH, 260000 + RCD), (64, 3 * REFRESH + 500000, RCD)])
def test_dram_rows_and_refresh(replay, address, tick, wait):
    stats = replay(["r,0,64,50000", f"r,{address},64,{tick}"], *NO_CACHES)
    assert stats[DRAM + "totMemAccLat"] == (RCD + CL + BURST) + (wait + CL + BURST)
    assert stats[DRAM + "readRowHits"] == (wait == 0)
    answered = tick + wait + CL + BURST + CONTROLLER + BUS_REQUEST
    assert stats["simTicks"] == -(-answered // BUS_CYCLE) * BUS_CYCLE + BUS_RESPONSE


@pytest.mark.parametrize("policy, row_hits", [("frfcfs", 1), ("fcfs", 0)])
def test_row_hits_go_first(replay, policy, row_hits):
    stats = replay(["r,0,64,0", f"r,{ROW},64,0", "r,64,64,0"], *NO_CACHES,
                   "--dram-mem-sched-policy", policy)
    assert stats[DRAM + "readRowHits"] == row_hits


def test_writes_wait_for_a_batch_and_serve_reads(replay):
    writes = [f"w,{64 * n},64,0" for n in range(33)]
    stats = replay([*writes[:32], "w,0,64,0", "r,64,64,0"], *NO_CACHES)
    assert stats["system.mem_ctrls.mergedWrBursts"] == stats["system.mem_ctrls.servicedByWrQ"] == 1
    assert stats[DRAM + "writeBursts"] == stats[DRAM + "readBursts"] == 0
    assert replay(writes, *NO_CACHES)[DRAM + "writeBursts"] == 33 - (32 - 16 - 1)


def test_a_stream_of_reads_reaches_the_bandwidth_of_the_dram(replay):
    reads = [f"r,{64 * n},64,0" for n in range(20000)]
    wide_bus = ["--membus-width", 64, "--sys-clock", "4GHz", "--dram-max-accesses-per-row", 0]
    for memory, burst in [("DDR3_1600_8x8", 5000), ("SimpleMemory", 64 * 73)]:
        ticks = replay(reads, *NO_CACHES, *wide_bus, "--mem-type", memory)["simTicks"]
        assert 1 < ticks / (20000 * burst) < 1.06


def test_more_hits_in_one_tick_than_can_be_answered(replay):
    stats = replay(["r,0,4,0"] + ["r,0,4,100000"] * 10000)
    assert stats["system.tgen.totalReads"] == 10001


@pytest.mark.parametrize("packed", [False, True])
def test_u_is_refused_until_it_is_mapped(sim, convert, packed):
    trace = write_trace(["r,0,4,0", "u,64,4,1000"])
    if packed:
        convert(trace, "-o", trace := "trace.tpk")
    message = sim(trace, "--stats", "stats.txt", status=1).stderr
    assert f"{trace}: record 2" in message and "--map-u" in message
    assert not Path("stats.txt").exists()
    sim(trace, "--stats", "stats.txt", "--map-u", "w")
    assert read_dumps("stats.txt")[-1][DCACHE + "WriteReq.accesses::total"] == 1


def test_odd_packets_are_counted_aloud(replay):
    stats = replay(["r,0,4,5000", "r,64,4,1000", "u,0,4,6000"], "--map-u", "ReadResp")
    assert "skipped 1 of 3 packets" in stats["stderr"]
    assert "1 of 3 packets go back in time" in stats["stderr"]


def test_a_packet_traces_ticks_are_scaled_to_picoseconds(replay):
    assert replay(["r,0,4,7"], *SIMPLE, "--tick-frequency", "1e9")["simTicks"] == 7000 + MISS


@pytest.mark.parametrize("lines, message", [
    ([comp(1), comp(2), comp(2)], "record 3: sequence number 2 is used twice"),
    ([comp(1), comp(2, 2**63)], "record 2: a delay of"),
    ([comp(n, 2**62, order=[n - 1]) for n in range(1, 9)], "add up to more than"),
    ([comp(1, order=[2]), comp(2)], "later"),
    (["r,0,4,0", f"r,0,4,{2**64 - 1}"], "record 2: tick"),
    (["r,0,4000000000,0"], "record 1: the size is"),
])
def test_bad_records(sim, lines, message):
    assert message in sim(write_trace(lines), status=1).stderr


def test_the_fetch_trace_must_hold_reads(sim):
    trace = write_trace([comp(1)])
    write_trace(["r,0,4,0", "w,0,4,1"], "fetch.txt")
    assert "fetch.txt: record 2" in sim(trace, "--inst-trace-file", "fetch.txt", status=1).stderr
    assert "a selection" in sim(trace, "--inst-trace-file", "fetch.txt", "--count", 1,
                                status=2).stderr
    assert "needs a packet trace" in sim(trace, "--inst-trace-file", trace, status=1).stderr
    assert "goes with an elastic" in sim("fetch.txt", "--inst-trace-file", trace, status=2).stderr


def test_interval_dumps_lead_up_to_the_result(sim, replay):
    loads = [load(n, 64 * n, registers=[n - 1]) for n in range(1, 21)]
    whole = replay(loads, *SIMPLE)
    sim("trace.txt", *SIMPLE, *FAST_L1, "--stats", "series.txt", "--stats-interval", 200)
    *series, last = read_dumps("series.txt")
    assert [dump["finalTick"] for dump in series] == [200 * CYCLE * n for n in range(1, 9)]
    assert series[0][DCACHE + "demandMisses::total"] == 3
    assert all(last[name] == whole[name] for name in ("simTicks", DCACHE + "demandMisses::total"))


def test_the_access_log_follows_a_miss_down(sim):
    sim(write_trace([load(1, 4100)]), "--l2cache", "--log-accesses", "log.csv")
    with open("log.csv") as log:
        rows = [(row["cycle"], row["level"], int(row["address"], 0), row["outcome"])
                for row in csv.DictReader(log)]
    assert rows[:2] == [("0", "L1", 4100, "miss"), ("4", "L2", 4096, "miss")]
    assert [row[1:] for row in rows[2:]] == [("DRAM", 4096, "row_miss")]


def test_a_sweep_over_the_rob(sim):
    trace = write_trace([comp(n, 2000) for n in range(1, 13)])
    sim(trace, "--sweep", "rob-size=4", "--sweep", "rob-size=6", "--stats", "sweep.csv")
    with open("sweep.csv") as table:
        assert [float(row["simTicks"]) for row in csv.DictReader(table)] == [5000, 2500]


def test_misses_by_pc_leave_out_those_that_join_a_fetch(sim):
    # Each pc reads one line twice at once, and the second does so again much later.
    packets = [(0x10, 0, 0), (0x10, 8, 1), (0x20, 64, 2), (0x20, 72, 3), (0x20, 64, 10 ** 6)]
    trace = write_trace(f"r,{address},4,{tick},{pc}" for pc, address, tick in packets)
    options = [trace, "--columns", "tick,pc", "--l2cache", "--stats"]
    sim(*options, "alone.txt")
    sim(*options, "beside.txt", "--by-pc", "pcs.csv")
    with open("pcs.csv") as file:
        counts = {row["pc"]: [int(row[name]) for name in
                              ("l1Accesses", "l1Misses", "l2Accesses", "l2Misses")]
                  for row in csv.DictReader(file)}
    assert counts == {"0x0010": [2, 1, 1, 1], "0x0020": [3, 1, 1, 1]}
    assert str(read_dumps("alone.txt")) == str(read_dumps("beside.txt"))  # some are NaN
