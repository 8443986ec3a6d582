"""The Python package, as the build folder has it."""
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy
import pandas
import pytest
from event_traces import drmemtrace_chunks, run_program, write_thread
from plain_stream import SAMPLES, stream
from sim_traces import write_application


@pytest.fixture(scope="module")
def tracepack(build):
    if not list((build / "lib/python/tracepack").glob("_native*.so")):
        pytest.skip("the build found no Python headers")
    sys.path.insert(0, str(build / "lib/python"))
    import tracepack
    return tracepack


@pytest.fixture(scope="module")
def app(generate, convert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    generate("-o", folder / "text", "--kernels", 4, "--blocks", 3, "--warps", 2)
    convert(folder / "text", "-o", folder / "app.tpk")
    return folder / "app.tpk"


@pytest.fixture
def sample(tracepack):
    def opened(name, **options):
        Path(name).write_bytes(stream(*SAMPLES[name]))
        return tracepack.open(name, **options)
    return opened


def frame(trace, *arguments, **options):
    batches = trace.batches(*arguments, **options)
    return pandas.concat(map(pandas.DataFrame, batches), ignore_index=True)


def rows(trace, *arguments, **options):
    return frame(trace, *arguments, **options).to_dict("records")


def placed_instructions(tracepack, trace):
    for record in trace:
        if isinstance(record, tracepack.Kernel):
            kernel = record.id
        elif isinstance(record, tracepack.Block):
            block = dict(zip(("block_x", "block_y", "block_z"), record.id))
        elif isinstance(record, tracepack.Warp):
            place = {"kernel": kernel, **block, "warp": record.id}
        elif isinstance(record, tracepack.GpuInstruction):
            yield place, record


@pytest.mark.parametrize("name, format", [("app.tpk", "tpk"), ("text", "accelsim")])
def test_records_add_up_to_the_check(tracepack, app, dump, name, format):
    with tracepack.open(app.parent / name) as trace:
        assert trace.format == format
        total = sum(inst.pc + inst.mask + sum(inst.addresses)
                    for _, inst in placed_instructions(tracepack, trace))
    expected = json.loads(dump(app, "--check", "--format", "json").stdout)
    assert f"{total % 2**64:016x}" == expected["sum"]


def test_gpu_records(tracepack, sample):
    t = tracepack
    records = list(sample("gpu"))
    assert records[:5] == [
        t.Copy(address=0x7f0000000000, size=4096), t.Command("ncclAllReduce"),
        t.Kernel(id=7, name="k", grid=(2, 3, 4), block=(64, 1, 1), stream_id=9, shared_bytes=512,
                 registers=24, sm_version=90, shared_base=0x1000, local_base=0x2000,
                 file_name="kernel-7.traceg", properties={"fork": "yes"}),
        t.Block(id=(1, 2, 3), cluster_id=(4, 5, 6), id_in_cluster=(7, 8, 9), rank_in_cluster=10),
        t.Warp(id=1, instruction_count=9, dropped_count=records[4].dropped_count)]
    assert records[5] == t.GpuInstruction(
        pc=16, opcode="IMAD", mask=0xffffffff, addresses=(), width=0, destinations=("R1",),
        sources=("UR2", "P3", "UP4"), immediates=(-5, 6), source_line=0, dropped=False,
        extra=t.GpuExtra(sm_id=3, warp_slot=0, values=None, tma=None, trailing_text=" x"))
    assert dict(zip(records[6].lanes, records[6].addresses)) == {0: 64, 2: 8, 31: 2**64 - 1}
    assert records[11].extra.values == ((5,), tuple(range(32)))
    assert records[12].extra.tma == t.Tma(addresses=(256, 288), transfer_count=3, total_bytes=96,
                                          out_of_bounds_bytes=32, mbarrier=1024, multicast_mask=3)
    assert list(sample("gpu", keep_dropped=True))[11].dropped is True


def test_gem5_and_thread_records(tracepack, sample):
    t = tracepack
    assert list(sample("packets")) == [
        t.Stream(holds=t.Packet, name="monitor", tick_frequency=10**12, window_size=None,
                 properties={"requestor 1": "cpu"}),
        t.Packet(tick=5, command=1, address=64, size=8, flags=0, id=2, pc=4096),
        t.Packet(tick=6, command=None, address=128, size=4, flags=None, id=None, pc=None)]
    _, load, compute = sample("nodes")
    assert load == t.Node(sequence=3, type=1, compute_delay=500, order_parents=(),
                          register_parents=(), pc=9, physical_address=64, virtual_address=128,
                          size=8, flags=2, weight=0, address_space=1)
    assert (compute.order_parents, compute.register_parents, compute.pc) == ((3,), (1, 3), None)
    _, first, second = sample("instructions")
    assert first == t.CpuInstruction(
        pc=4, tick=0, encoding=19, encoded_bytes=None, node_id=1, cpu_id=2, type=3, flags=4,
        accesses=(t.CpuAccess(address=8, size=4, flags=0), t.CpuAccess(16, 2, None)))
    assert second.encoded_bytes == b"\x90"
    assert list(sample("threads"))[1] == t.ThreadAccess(
        is_write=True, address=64, size=4, thread_id=33, block_id=1, warp_id=2, local_id=3, pc=16,
        extra_columns=",7")


@pytest.mark.parametrize("size", [97, 1 << 15])
def test_gpu_batches_equal_the_records(tracepack, app, size):
    trace = tracepack.open(app, kernels="1-2", warp=1)
    instructions = list(placed_instructions(tracepack, trace))
    assert rows(trace, size) == [
        {**place, "pc": inst.pc, "opcode": inst.opcode, "mask": inst.mask,
         "lanes": len(inst.lanes), "is_memory": inst.width > 0, "width": inst.width,
         "address": inst.addresses[0] if inst.addresses else 0} for place, inst in instructions]
    assert rows(trace, size, per="lane") == [
        {"record": number, **place, "pc": inst.pc, "opcode": inst.opcode, "lane": lane,
         "width": inst.width, "address": address}
        for number, (place, inst) in enumerate(instructions)
        for lane, address in zip(inst.lanes, inst.addresses)]


@pytest.mark.parametrize("name", ["packets", "nodes", "instructions", "threads"])
def test_other_batches_equal_the_records(sample, name):
    trace = sample(name)
    lengths = {"order_count": "order_parents", "register_count": "register_parents",
               "access_count": "accesses"}
    table = rows(trace, 1)
    assert len(table) == 2
    for row, record in zip(table, list(trace)[1:]):
        assert row == {column: len(getattr(record, lengths[column])) if column in lengths
                       else getattr(record, column) or 0 for column in row}


def test_rows_per_parent_and_access(sample):
    assert frame(sample("nodes"), 2, per="parent").to_dict("list") == {
        "sequence": [5, 5, 5], "parent": [3, 1, 3], "is_register": [False, True, True]}
    assert frame(sample("instructions"), 1, per="access").to_dict("list") == {
        "record": [0, 0], "pc": [4, 4], "address": [8, 16], "size": [4, 2], "flags": [0, 0],
        "time": [0, 0], "requestor": [2, 2], "is_read": [True, True], "is_write": [False, False],
        "is_fetch": [False, False]}
    assert frame(sample("threads"), per="access").is_write.tolist() == [True, False]


def test_names_come_as_names_and_equal_their_numbers(sample):
    trace = sample("packets")
    command = list(trace)[1].command
    assert (str(command), int(command), command == 1, command != 4) == ("ReadReq", 1, True, True)
    assert frame(trace).command.tolist() == trace.to_pandas().command.tolist() == ["ReadReq", "u"]
    assert (frame(trace).command == 1).tolist() == [True, False]
    assert sample("nodes").to_pandas().type.tolist() == ["LOAD", "COMP"]


@pytest.mark.parametrize("per", ["record", "lane", "access"])
def test_to_pandas_equals_the_batches(tracepack, app, per):
    trace = tracepack.open(app, kernels=2)
    whole = trace.to_pandas(per=per)
    assert whole.to_dict("list") == frame(trace, 1000, per=per).to_dict("list")
    assert [lack.kind for lack in whole.attrs["lacks"]] == ["selection"]


def test_lacks_are_kept_by_a_tpk(tracepack, convert):
    Path("cut").write_bytes(stream(*SAMPLES["packets"])[:-1])
    convert("cut", "--salvage", "-o", "cut.tpk")
    with pytest.warns(tracepack.TracepackWarning):
        trace = tracepack.open("cut.tpk")
        assert [lack.kind for lack in trace.lacks] == ["salvage"]
        tracepack.write("again.tpk", trace.batches())
        assert tracepack.open("again.tpk").lacks == trace.lacks


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("name", SAMPLES)
def test_written_batches_lose_nothing(tracepack, sample, name, size):
    with sample(name) as trace:
        batches, records = list(trace.batches(size)), list(trace)
        whole = trace.to_pandas()
    assert tracepack.write("out.tpk", batches) == len(whole)
    assert list(tracepack.open("out.tpk")) == records
    tracepack.write("frame.tpk", whole, like=trace)
    assert list(tracepack.open("frame.tpk")) == records


def test_changed_addresses_move_every_lane(tracepack, app):
    def moved(batches):
        for batch in batches:
            batch["address"] += 4096
            yield batch

    trace = tracepack.open(app)
    tracepack.write("moved.tpk", moved(trace.batches(777)))
    before, after = (frame(each, per="lane") for each in (trace, tracepack.open("moved.tpk")))
    assert after.equals(before.assign(address=before.address + 4096))


def test_a_frame_keeps_the_codes_of_markers(tracepack):
    write_thread("app.trace", drmemtrace_chunks(run_program(50), thread=7))
    trace = tracepack.open("app.trace")
    whole = trace.to_pandas()
    assert {"header", "timestamp"} <= set(whole.code)
    tracepack.write("out.tpk", whole, like=trace)
    assert list(tracepack.open("out.tpk")) == list(trace)


def test_chosen_rows_keep_their_parents(tracepack, sample):
    trace = sample("nodes")
    chosen = trace.to_pandas().query("type == 'COMP'").assign(compute_delay=7)
    tracepack.write("out.tpk", chosen, like=trace)
    assert list(tracepack.open("out.tpk"))[1:] == [list(trace)[2]._replace(compute_delay=7)]


def test_new_records_from_columns(tracepack):
    columns = {"tick": [0, 500, 900], "command": ["ReadReq", "w", 1], "size": [64, 8, 4],
               "address": numpy.array([0, 64, 2**63], numpy.uint64)}
    tracepack.write("out.trc.gz", pandas.DataFrame(columns), tick_frequency=10**9)
    header, *packets = trace = tracepack.open("out.trc.gz")
    assert (trace.format, header.tick_frequency) == ("gem5", 10**9)
    assert packets == [(0, 1, 0, 64, None, None, None), (500, 4, 64, 8, None, None, None),
                       (900, 1, 2**63, 4, None, None, None)]


@pytest.mark.parametrize("change, cause", [
    ({"size": [2**32]}, "from 0 to 4294967295"), ({"tick": [-1]}, "from 0 to"),
    ({"address": [1.5]}, "must hold integers"), ({"command": ["Fetch"]}, "'Fetch' is no command"),
    ({"adress": [1]}, "no column 'adress'"), ({"size": [1, 2]}, "of one length")])
def test_columns_that_cannot_be_written(tracepack, change, cause):
    good = {"tick": [0], "command": [1], "address": [64]}
    with pytest.raises(tracepack.UsageError, match=cause):
        tracepack.write("out.tpk", [good, {**good, **change}])
    assert os.listdir() == []


def test_what_would_be_lost_is_refused(tracepack, app, sample):
    trace = tracepack.open(app, kernels=1)
    whole = trace.to_pandas()
    for rows, like, cause in [
            (whole, None, "like="), (sample("nodes").to_pandas(), None, "like="),
            (whole[:-1], trace, "every instruction"), (whole[::2], trace, "every instruction"),
            (whole.assign(pc=0), trace, "'pc' differs"),
            (whole.assign(opcode="NOP"), trace, "differs"),
            (trace.batches(per="lane"), None, "no records"), ([], None, "no batches")]:
        with pytest.raises(tracepack.UsageError, match=cause):
            tracepack.write("out.tpk", rows, like=like)
    with pytest.raises(tracepack.FileError):
        tracepack.write("nodes", trace)
    assert os.listdir() == ["nodes"]


@pytest.mark.parametrize("name, options", [
    ("mix", {}), ("memory", {"line_size": 32}), ("reuse", {"ways": 4, "window": 100}),
    ("threads", {"regroup": "kmeans", "seed": 3, "metric": "lines"})])
def test_analyze_equals_the_command(tracepack, app, analyze, name, options):
    words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    expected = json.loads(analyze(name, app, "--kernel", 2, "--format", "json", *words).stdout,
                          object_hook=lambda row: {
                              key: int(value, 16) if str(value).startswith("0x") else value
                              for key, value in row.items()})
    found = tracepack.analyze(tracepack.open(app, kernels=2), name, **options)
    for key, value in expected.items():
        if isinstance(value, list):
            assert [dict(zip(found[key], row)) for row in zip(*found[key].values())] == value
            assert len(pandas.DataFrame(found[key])) == len(value)
        else:
            assert getattr(found, key) == value


@pytest.mark.filterwarnings("ignore")
def test_simulate_equals_the_command(tracepack, app, sim):
    sim(app, "--gpu", "a100", "-gpgpu_l1_latency", 40, "--stats", "all.csv",
        "--by-kernel", "kernels.csv", "--by-pc", "pcs.csv")
    run = tracepack.simulate(app, gpu="a100", options={"gpgpu_l1_latency": 40})
    assert run.total["simCycles"] == pandas.read_csv("all.csv").simCycles.iloc[-1] > 0
    for table, name, column in ((run.dumps, "all", "gpu.ipc"), (run.pcs, "pcs", "warpCycles"),
                                (run.kernels, "kernels", "simCycles")):
        assert pandas.DataFrame(table)[column].tolist() == pytest.approx(
            pandas.read_csv(f"{name}.csv")[column].tolist())
    with pytest.warns(tracepack.TracepackWarning):
        part = tracepack.simulate(tracepack.open(app, kernels=2))
    assert part.kernels["kernel"] == [2] and any("kernel 2" in text for text in part.notices)
    with pytest.raises(tracepack.UsageError, match="no_such_option"):
        tracepack.simulate(app, options={"no_such_option": 1})


@pytest.mark.filterwarnings("ignore")
def test_simulate_takes_suites(tracepack, app):
    run = tracepack.simulate([app, app.parent / "text"], baseline="base",
                             variants={"base": "", "slow": {"gpgpu_l1_latency": 200}})
    table = pandas.DataFrame(run.totals)
    assert table.variant.tolist() == ["base", "slow"] * 2
    assert table.speedup[1] == table.speedup[3] < table.speedup[0] == 1
    assert len(run.kernels["kernel"]) == 16


def test_other_threads_run_and_ctrl_c_stops_a_simulation(tracepack, app):
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        tracepack.simulate(app, threads=1, keep=(),
                           sweep={"gpgpu_l1_latency": range(20, 120),
                                  "dram_latency": range(20, 120)})
    time.sleep(0.1)
    assert threading.active_count() == 1


def test_large_numbers_stay_positive(tracepack):
    Path("in").write_bytes(stream("packet {tick: 1}", f"packet {{tick: {2**63} address: {2**63}}}"))
    small, large = tracepack.open("in").batches(1)
    assert (small["tick"].dtype, small["address"].dtype) == ("int64", "uint64")
    assert large["tick"].tolist() == large["address"].tolist() == [2**63]


def test_choosing_columns(tracepack, app):
    trace = tracepack.open(app)
    assert frame(trace, columns=["mask", "pc"]).equals(frame(trace)[["mask", "pc"]])
    with pytest.raises(tracepack.UsageError, match="no column 'tick'; the columns are kernel, "):
        frame(trace, columns=["tick"])
    with pytest.raises(tracepack.UsageError, match='no rows per "parent"'):
        frame(trace, per="parent")


def test_listing_and_selecting_kernels(tracepack, app, sample):
    trace = tracepack.open(app)
    kernels = trace.kernels()
    assert [kernel.id for kernel in kernels] == [1, 2, 3, 4]
    for ids in ("2-3", [2, 3], range(2, 4), kernels[1:3], iter(["2", 3])):
        assert trace.select(ids).select(warp=0).kernels() == kernels[1:3]
    assert trace.select(kernel_name=f"^{kernels[2].name}$").kernels() == [kernels[2]]
    whole = frame(trace).query("kernel == 4 and block_x == 2 and warp == 1")
    assert rows(trace.select(4, block=(2, 0, 0), warp=1)) == whole.to_dict("records")
    assert sample("packets").kernels() == []


def test_selections_share_readers_and_stay_apart(tracepack, app):
    before = os.listdir("/proc/self/fd")
    for path in app, app.parent / "text":
        with tracepack.open(path) as trace:
            parts = [trace.select(number) for number in (3, 1, 4, 2)]
            unfinished = iter(parts[0])
            first = next(unfinished)
            for number, part in zip((3, 1, 4, 2), parts):
                alone = tracepack.open(path, kernels=number)
                assert list(part) == list(alone) and part.lacks == alone.lacks
            assert [first, *unfinished] == list(parts[0]) and list(unfinished) == []
            with pytest.raises(tracepack.UsageError):
                trace.select(kernel_name="(")
    assert os.listdir("/proc/self/fd") == before


LACKEY = ("I  00001000,4\n L 00002000,8\nI  00001004,2\n S 00002040,4\n M 00003000,1\n"
          "I  00001006,3\n")


def test_events_and_their_selections(tracepack):
    Path("trace").write_text(LACKEY)
    trace = tracepack.open("trace")
    load = list(trace)[2]
    assert (load.kind, load.pc, load.accesses) == ("access", 0x1000, (("read", 0x2000, 8),))
    assert trace.to_pandas().kind.value_counts().to_dict() == {"instruction": 3, "access": 3}
    for selection, addresses in [({"skip": 1, "count": 1}, [0x2040, 0x3000]),
                                 ({"only": "inst"}, [0x1000, 0x1004, 0x1006]),
                                 ({"pc": 0x1000}, [0x2000]), ({"only": "writes"}, [0x2040, 0x3000]),
                                 ({"addr": range(0x2001, 0x3000)}, [0x2040])]:
        assert trace.select(**selection).to_pandas(per="access").address.tolist() == addresses
    mix = tracepack.analyze(trace, "mix").opcodes
    assert dict(zip(mix["opcode"], mix["instructions"])) == {
        "load": 1, "load and store": 1, "other": 1}
    assert tracepack.analyze(trace.select(only="data"), "reuse").fetch_accesses is None
    tracepack.write("copy", trace.batches(2), format="lackey")
    assert Path("copy").read_text() == LACKEY


def test_source_lines(tracepack, analyze):
    write_application("app", ["k"])
    kernel = Path("app/kernel-1.traceg")
    kernel.write_text(re.sub(r"(?m)^00(\d)0 ", r"1\1 00\g<1>0 ", kernel.read_text())
                      .replace("lineinfo = 0", "lineinfo = 1"))
    assert tracepack.open("app").to_pandas().source_line.tolist() == [10, 11, 12, 13, 14]
    found = tracepack.analyze("app", "memory").instructions
    assert dict(zip(found["pc"], found["source_line"])) == {0: 10, 0x10: 11, 0x30: 13}
    assert re.search(r"13 +0x30 +STG", analyze("memory", "app").stdout)
    assert sorted(tracepack.simulate("app").lines["line"]) == [10, 11, 12, 13, 14]


def test_new_accesses_from_columns(tracepack):
    columns = {"address": [64, 128, 64], "is_write": [False, True, False], "size": [8, 4, 2],
               "pc": [16, 20, 24], "time": [0, 5, 9], "is_fetch": [False, False, True]}
    tracepack.write("out.tpk", columns)
    found = tracepack.open("out.tpk").to_pandas(per="access", columns=list(columns))
    assert found.to_dict("list") == columns


@pytest.mark.parametrize("options", [
    {"kernels": "3-2"}, {"kernels": []}, {"kernels": -1}, {"kernel_name": "("}, {"block": (1, 2)},
    {"warp": -1}, {"count": 0}, {"only": "stores"}, {"pc": "xyz"},
    {"format": "elf"}, {"settings": {"colour": 1}}], ids=str)
def test_bad_options(tracepack, app, options):
    with pytest.raises(tracepack.UsageError):
        tracepack.open(app, **options)


def test_errors_have_the_librarys_message(tracepack, dump):
    with pytest.raises(OSError, match="absent.tpk: .*No such file"):
        tracepack.open("absent.tpk")
    Path("cut").write_bytes(stream(*SAMPLES["packets"])[:-1])
    for read in (list, frame):
        with pytest.raises(tracepack.InputError) as raised:
            read(tracepack.open("cut"))
        assert str(raised.value) in dump("cut", "--check", status=1).stderr
    with pytest.warns(tracepack.TracepackWarning) as warnings:
        assert len(list(tracepack.open("cut", salvage=True))) == 2
    assert "cut short" in str(warnings[0].message)


def test_closing_ends_unfinished_loops(tracepack, app):
    before = os.listdir("/proc/self/fd")
    with tracepack.open(app) as trace:
        records = iter(trace)
        next(records)
    assert os.listdir("/proc/self/fd") == before
    for use in (lambda: list(records), trace.kernels):
        with pytest.raises(tracepack.UsageError, match="closed"):
            use()


def test_a_pipe_is_read_once(tracepack, app):
    os.mkfifo("pipe")
    feeder = threading.Thread(target=Path("pipe").write_bytes, args=[app.read_bytes()])
    feeder.start()
    trace = tracepack.open("pipe")
    assert len(trace.kernels()) == 4
    feeder.join()
    with pytest.raises(tracepack.UsageError, match="only once"):
        iter(trace)


def test_reading_leaks_no_objects(sample):
    traces = [sample(name) for name in SAMPLES]

    def blocks_after(passes):
        for trace in traces * passes:
            list(trace), list(trace.batches()), trace.kernels()
        return sys.getallocatedblocks()

    before = blocks_after(20)
    assert blocks_after(100) - before < 80


def test_records_need_no_numpy(tracepack, app, build):
    script = ("import sys, tracepack; list(tracepack.open(sys.argv[1]));"
              "assert 'numpy' not in sys.modules")
    subprocess.run([sys.executable, "-c", script, app], cwd=build / "lib/python", check=True)
