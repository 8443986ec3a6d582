"""The real GPUs' core and launch, warp schedulers, and kernels that overlap."""
import csv
import random

import pytest
from gpu_programs import DATA, access, copy, kernel, load, op, simulate

FFMA, BAR = op("FFMA", 1, 1, 2, 3), op("BAR.SYNC")
ONE_SM = ["-gpgpu_n_clusters", 1]
OVERLAP = ["-gpgpu_concurrent_kernel_sm", 1]


@pytest.fixture
def run(sim):
    """On an H100 PCIe, unless the options choose another GPU."""
    return lambda trace, *options: simulate(sim, trace, "--gpu", "h100-pcie", *options)


def independent(opcode, count, *sources):
    return [op(opcode, 8 + 4 * (i % 50), *sources) for i in range(count)]


@pytest.mark.parametrize("step, gpu, cycles", [
    (FFMA, "v100", 4), (op("IMAD", 1, 1), "v100", 5), (op("POPC", 1, 1), "v100", 10),
    (op("DFMA", 2, 2), "v100", 8), (load(0, "LDS"), "v100", 19), (op("LDC", 1, 1), "a40", 26)])
def test_published_latencies(period, step, gpu, cycles):
    assert period(lambda count: kernel([step] * count), "--gpu", gpu) == cycles


@pytest.mark.parametrize("opcode, gpu, interval", [
    ("FFMA", "v100", 2), ("FFMA", "h100-pcie", 1), ("IMAD", "h100-pcie", 2), ("DFMA", "a40", 64),
    ("HMMA.16816.F32", "a100", 8), ("HMMA.16816.F32", "rtx4090", 32), ("MUFU.RCP", "a100", 8)])
def test_a_unit_reaches_its_peak_and_no_more(run, opcode, gpu, interval):
    result = run(kernel(*[independent(opcode, 100)] * 16), "--gpu", gpu, *ONE_SM)
    assert 400 * interval <= result.cycles < 400 * interval + 200


def test_an_opcode_can_be_given_its_own_timing(period):
    """The longest name that fits counts."""
    timings = ["-tpk_opcode_timings", "imad=sp:7:2,IMAD.WIDE/FFMA=int:11:2"]
    assert [period(lambda count: kernel([op(name, 1, 1)] * count), *timings)
            for name in ("IMAD.X", "IMAD.WIDE.U32", "FFMA", "IMADSP")] == [7, 11, 11, 4]


def test_three_operands_in_one_bank_take_a_second_cycle(period):
    assert [period(lambda count: kernel(independent("FFMA", count, *sources)))
            for sources in ((0, 2, 5), (0, 2, 4))] == [1, 2]


def test_a_wide_result_is_awaited_in_all_its_registers(run):
    def cycles(source):
        return run(kernel([load(opcode="LDG.E.128", stride=16), op("FADD", 1, source),
                           *[FFMA] * 300])).cycles

    assert cycles(7) == cycles(4) > cycles(8) + 300


def test_the_zero_register_causes_no_dependence(period):
    assert period(lambda count: kernel([op("FFMA", 255, 255)] * count)) == 1


def test_a_taken_branch_delays_its_warp(period):
    assert period(lambda count: kernel([op("BRA", pc=0)] * count)) == 13
    assert period(lambda count: kernel([op("BRA")] * count)) == 5
    assert period(lambda count: kernel([op("ISETP.GE.AND", None, 1), op("BRA")] * count)) == 13 + 5


@pytest.mark.parametrize("warps, gpu, cycles", [(1, "a40", 4), (4, "a40", 8), (4, "a100", 4)])
def test_the_memory_pipelines_rates(period, warps, gpu, cycles):
    """A scheduler forms an address every 4 cycles, and the SM of an A40 takes one every 2."""
    assert period(lambda count: kernel(*[[access("STS", 0)] * count] * warps),
                  "--gpu", gpu) == pytest.approx(cycles, rel=0.03)


def test_a_reduction_does_not_hold_its_warp(period):
    assert period(lambda count: kernel([access("RED.E.ADD", lanes=1)] * count)) < 10


@pytest.mark.parametrize("warps, cycles", [(8, 1.152), (20, 1.70), (32, 2.87)])
def test_empty_blocks_take_their_measured_time(period, warps, cycles):
    """The slopes of the empty kernels that sarchlab/mgpusim timed on an H100 PCIe."""
    assert period(lambda count: kernel(*[[]] * warps, blocks=count),
                  steps=1368) == pytest.approx(cycles, rel=0.05)


def test_a_kernel_waits_for_its_stores_and_a_block_does_not(run):
    slow_l2 = ["-gpgpu_l2_rop_latency", 5000, "-gpgpu_shader_cta", 1, *ONE_SM]
    assert 5000 < run(kernel([access("STG.E")], blocks=4), *slow_l2).cycles < 5000 + 4 * 500


def test_only_the_first_constant_of_a_kernel_is_slow(run):
    one, two = (run(kernel([op("LDC", 1, 1)] * count)).cycles for count in (1, 2))
    assert one > 600 and two - one == 26


def test_a_cold_start_is_no_busy_unit(run):
    cold, plain = (run(kernel([step])) for step in (op("LDC", 1, 1), FFMA))
    assert (cold.warpCycles_coldStart, cold.warpCycles_unitBusy) == (600, 0)
    assert plain.warpCycles_coldStart == 0


def test_a_copied_page_needs_one_walk(run):
    """Two pages are read one after the other, in each of two kernels."""
    trace = copy(DATA, 2**22) + kernel([load(DATA), load(DATA + 2**21)], blocks=9) * 2
    slow, fast = (run(trace, "-tpk_page_walk_latency", cycles).cycles for cycles in (3000, 1000))
    assert slow - fast == pytest.approx(2 * 2000, abs=20)


@pytest.mark.parametrize("opcode, start", [("LDS", 0), ("LDG.E", DATA)])
def test_each_further_pass_of_a_load_takes_two_cycles(period, opcode, start):
    one, eight = (period(lambda count: kernel([load(start, opcode, stride=stride)] * count))
                  for stride in (4, 32))
    assert eight - one == pytest.approx(2 * 7, abs=1)


@pytest.mark.parametrize("header, limit, blocks", [
    ({"registers": 33, "block": {"x": 256}}, "registers", 65536 // (256 * 40)),
    ({"shared_bytes": 56 << 10}, "sharedMemory", 228 // 57)])
def test_occupancy_has_the_real_granules(run, header, limit, blocks):
    assert getattr(run(kernel([], **header)), f"blockLimits_{limit}") == blocks


def test_the_default_gpu_is_one_that_the_kernel_fits(sim):
    large = kernel([], sm_version=86, shared_bytes=150 << 10)
    assert "do not fit rtx3070, so orin is used" in simulate(sim, large).notices
    later = simulate(sim, kernel([], sm_version=86) + large)
    assert later.blocks == 2 and "ran one to an SM" in later.notices
    assert "raise -gpgpu_shmem_size" in sim("-", "--gpu", "a40", input=large, status=2).stderr


def test_units_are_shared_out_among_the_schedulers(period):
    assert period(lambda count: kernel(*[independent("MUFU", count)] * 4), "--gpu",
                  "accelsim-v100", "-gpgpu_num_sfu_units", 1) == pytest.approx(4 * 8, rel=0.03)


@pytest.mark.parametrize("width, cycles", [(1, 2), (2, 1)])
def test_two_instructions_for_different_units_can_issue_together(period, width, cycles):
    assert period(lambda count: kernel([op("FMUL"), op("UMOV")] * count),
                  "-gpgpu_max_insn_issue_per_warp", width) == cycles


@pytest.fixture
def order(sim):
    """The order in which three warps of one scheduler make three stores each. All come out of a
    barrier at once, which warp 0 reaches last."""
    def issue_order(scheduler):
        warps = [[*[FFMA] * 30 * (warp == 0), BAR, *[access("STG.E", DATA, lanes=1)] * 3]
                 for warp in range(3)]
        sim("-", "--gpu", "h100-pcie", "-gpgpu_num_sched_per_core", 1, "--scheduler", scheduler,
            "--log-accesses", "log.csv", "-f", input=kernel(*warps))
        with open("log.csv") as file:
            return "".join(row["warp"] for row in csv.DictReader(file) if row["level"] == "L1")
    return issue_order


@pytest.mark.parametrize("scheduler, expected", [
    ("lrr", "120120120"), ("rrr", "120120120"), ("gto", "000111222"), ("old", "000111222"),
    ("greedy-then-youngest", "000222111")])
def test_the_order_of_a_scheduler(order, scheduler, expected):
    assert order(scheduler) == expected


@pytest.mark.parametrize("scheduler, overlapping", [
    ("gto", 4), ("warp-limiting:warps=2", 2), ("warp_limiting:2:1", 1), ("two-level:active=2", 2),
    ("two_level_active:1:0:1", 1)])
def test_a_scheduler_limits_the_warps_that_overlap(period, scheduler, overlapping):
    assert period(lambda count: kernel(*[[op("LDC", 1, 1)] * count] * 4), "--scheduler", scheduler,
                  "-gpgpu_num_sched_per_core", 1) == pytest.approx(26 * 4 / overlapping, rel=0.03)


def test_two_level_scheduling_replaces_a_warp_that_waits_for_a_load(period):
    def program(count):
        return kernel(*[[load(opcode="LDG.E.STRONG.GPU", lanes=1)] * count] * 4)

    free, limited = (period(program, "--scheduler", name, "-gpgpu_num_sched_per_core", 1)
                     for name in ("lrr", "two-level:active=1"))
    assert limited < 1.3 * free


def test_an_unknown_scheduler_is_refused(sim):
    message = sim("--print-config", "-gpgpu_scheduler", "fastest", status=2).stderr
    assert "-gpgpu_scheduler fastest" in message and "greedy-then-youngest" in message


def by_kernel(run, trace, *options):
    total = run(trace, "--by-kernel", "kernels.csv", *options)
    with open("kernels.csv") as file:
        return total, sorted(csv.DictReader(file), key=lambda row: int(row["kernel"]))


def test_streams_overlap_only_when_asked_to(run):
    def trace(*streams):
        return b"".join(kernel([FFMA] * 500, stream_id=stream) for stream in streams)

    in_turn = run(trace(1, 2))
    assert in_turn.cycles > 4000 and "ran in turn" in in_turn.notices
    for streams, options, rounds in [((1, 2), [], 1), ((1, 1), [], 2), ((1, 1, 2, 2), [], 2),
                                     ((1, 2, 3), ["-gpgpu_max_concurrent_kernel", 2], 2)]:
        assert run(trace(*streams), *OVERLAP, *options).cycles == pytest.approx(2000 * rounds,
                                                                                rel=0.03)


@pytest.mark.parametrize("shared_kib, rounds", [(100, 1), (120, 2)])
def test_kernels_share_an_sm_as_far_as_they_fit(run, shared_kib, rounds):
    trace = b"".join(kernel([FFMA] * 2000, stream_id=stream, shared_bytes=shared_kib << 10)
                     for stream in (1, 2))
    assert round(run(trace, *OVERLAP, *ONE_SM).cycles / 8000) == rounds


@pytest.mark.parametrize("seed", range(6))
def test_overlapping_kernels_keep_their_own_counters(run, seed):
    draw = random.Random(seed)
    shapes = [(draw.randint(1, 9), draw.randint(1, 12), draw.randint(1, 9)) for _ in range(8)]
    trace = b"".join(
        kernel(*[[load(DATA + (number << 20) + 128 * i) for i in range(loads)]] * warps,
               blocks=blocks, id=number, stream_id=draw.randrange(3))
        for number, (blocks, warps, loads) in enumerate(shapes))
    total, rows = by_kernel(run, trace, *OVERLAP, "-gpgpu_n_clusters", 3, "--gpu",
                            draw.choice(["v100", "accelsim-v100"]))
    for row, (blocks, warps, loads) in zip(rows, shapes):
        assert [int(row[f"gpu.{name}"]) for name in ("blocks", "warpInsts", "l1.accesses")] == [
            blocks, blocks * warps * (loads + 1), blocks * warps * loads * 4]
    for name in ("warpSlotCycles", "warpCycles::memoryData", "l2.accesses", "dram.reads"):
        assert sum(int(row[f"gpu.{name}"]) for row in rows) == getattr(
            total, name.replace("::", "_").replace(".", "_"))
    assert sum(int(row["simCycles"]) for row in rows) > total.cycles


@pytest.mark.parametrize("limit", ["-gpgpu_max_cycle", "-gpgpu_max_cta", "-gpgpu_max_insn"])
def test_a_limit_ends_kernels_that_overlap(run, limit):
    trace = b"".join(kernel([FFMA] * 99, blocks=200, id=stream, stream_id=stream)
                     for stream in (1, 2))
    total, rows = by_kernel(run, trace, *OVERLAP, limit, 300)
    assert len(rows) == 2
    assert 0 < sum(int(row["gpu.warpInsts"]) for row in rows) == total.warpInsts < 400 * 100
