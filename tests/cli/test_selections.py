"""Stretches and filters give the whole trace, filtered; and --diff and --summary see them."""
import itertools
import json
import random
from pathlib import Path

import gem5_traces
import pytest
from conftest import BUILD, ROOT, Command

GOLDEN = ROOT / "tests/golden/1"
generate_gem5 = Command(BUILD / "tests/generate_gem5")


def records_of(dump, *arguments, **options):
    lines = dump(*arguments, "--format", "json", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def items_of(dump, *arguments, **options):
    """Without headings, and without the numbers that count from the start of a slice."""
    return [{key: value for key, value in record.items() if key not in ("index", "position")}
            for record in records_of(dump, *arguments, **options)
            if record["type"] not in ("copy", "command", "kernel", "block", "warp", "stream")]


def slice_of(convert, dump, *arguments):
    convert(*arguments, "-o", "slice.tpk", "-f")
    return items_of(dump, "slice.tpk")


def addresses_of(item):
    found = item.get("addresses", item.get("address", []))
    return [int(text, 16) for text in ([found] if isinstance(found, str) else found)]


@pytest.mark.parametrize("form", ["tpk", "proto"])
@pytest.mark.parametrize("name", ["gpu-programs", "gpu-fields", "packets-program", "nodes-program",
                                  "instructions-program", "threads-program"])
def test_a_stretch_with_filters_is_the_whole_trace_filtered(convert, dump, name, form):
    convert(GOLDEN / f"{name}.tpk", "--to", form, "-o", "trace")
    whole = items_of(dump, "trace")
    ends = list(itertools.accumulate(1 + item.get("weight", 0) for item in whole))
    chance = random.Random(name)
    for turn in range(4):
        skip, count = chance.randrange(ends[-1]), chance.randint(1, min(len(whole), 3000))
        expected = [item for item, end in zip(whole, ends) if skip < end <= skip + count]
        options = ["--skip", skip, "--count", count]
        sample = chance.choice(expected)
        if turn % 2 and "pc" in sample:
            options += ["--pc", f"{sample['pc']}-"]
            expected = [item for item in expected
                        if "pc" in item and int(item["pc"], 16) >= int(sample["pc"], 16)]
        if turn >= 2 and addresses_of(sample):
            last = addresses_of(sample)[-1]
            options += ["--addr", f"0-{last:x}"]
            expected = [item for item in expected if min(addresses_of(item) + [2**64]) <= last]
        assert slice_of(convert, dump, "trace", *options) == expected
        assert items_of(dump, "trace", *options) == expected


def test_a_stretch_of_a_gpu_trace_has_only_its_own_headings(dump):
    whole = records_of(dump, GOLDEN / "gpu-programs.tpk")
    first = next(record["instructions"] for record in whole if record["type"] == "warp")
    part = records_of(dump, GOLDEN / "gpu-programs.tpk", "--skip", first, "--count", 2)
    assert [record["type"] for record in part if record["type"] != "copy"] == [
        "kernel", "block", "warp", "instruction", "instruction"]
    assert (part[-3]["id"], part[-3]["instructions"]) == (1, 2)


def test_a_range_of_blocks_counts_through_the_grid(dump, generate):
    generate("-o", "app.tpk", "--to", "tpk", "--kernels", 1, "--blocks", 9)
    blocks = [r["id"] for r in records_of(dump, "app.tpk") if r["type"] == "block"]
    part = records_of(dump, "app.tpk", "--block", "2-4", "--block", "7-", "--block", 0)
    assert [r["id"] for r in part if r["type"] == "block"] == blocks[:1] + blocks[2:5] + blocks[7:]
    assert "not both" in dump("app.tpk", "--block", "2-4", "--block", "0,1", status=2).stderr


LACKEY = """\
I  00400000,4
 L 00001000,8
I  00400004,4
 S 00002000,8
 M 00003000,4
I  00400008,4
 L 00004000,8
"""


@pytest.mark.parametrize("options, lines", [
    (["--skip", 1, "--count", 1], [2, 3, 4]), (["--skip", 2], [5, 6]), (["--count", 1], [0, 1]),
    (["--only", "inst"], [0, 2, 5]), (["--only", "data"], [1, 3, 4, 6]),
    (["--only", "reads"], [1, 4, 6]), (["--only", "writes", "--count", 2], [3, 4]),
    (["--opcode", "modify"], [4])])
def test_accesses_go_with_their_instruction(dump, options, lines):
    assert dump("-", "--format", "text", *options, input=LACKEY).stdout.splitlines() == [
        LACKEY.splitlines()[line] for line in lines]


@pytest.mark.parametrize("options, lines", [
    (["--count", 4], [0]), (["--count", 5], [0, 1]), (["--skip", 4], [1, 2]),
    (["--skip", 3, "--count", 11], [0, 1]), (["--skip", 5, "--count", 10], [2])])
def test_bubbles_count_as_instructions(convert, dump, options, lines):
    text = ["3 20734016", "0 20846400", "9 20841280 20734016"]
    convert("-", "-o", "cpu.tpk", input="\n".join(text) + "\n")
    assert dump("cpu.tpk", "--format", "text", *options).stdout.splitlines() == [
        text[line] for line in lines]
    assert "all bubbles" in dump("cpu.tpk", "--skip", 6, "--count", 2, status=1).stderr


def test_a_seek_among_bubbles_finds_what_a_pipe_does(convert, dump):
    chance = random.Random(1)
    convert("-", "-o", "cpu.tpk", input="".join(
        f"{chance.randrange(99)} {64 * chance.getrandbits(24)}\n" for _ in range(150_000)))
    data = bytearray(Path("cpu.tpk").read_bytes())
    late = items_of(dump, "-", "--skip", "7M", "--count", 500, input=bytes(data))
    data[len(data) // 10] ^= 1
    Path("cpu.tpk").write_bytes(data)
    assert late and items_of(dump, "cpu.tpk", "--skip", "7M", "--count", 500) == late


def test_a_seek_finds_what_a_pipe_does_and_reads_no_other_chunk(dump):
    generate_gem5("packet-probe", 1_200_000, "long.tpk", "tpk")
    data = bytearray(Path("long.tpk").read_bytes())
    late = items_of(dump, "-", "--skip", "1.1M", "--count", 3, input=bytes(data))
    data[len(data) // 10] ^= 1
    Path("long.tpk").write_bytes(data)
    assert len(late) == 3 and "damaged" in dump("long.tpk", "--check", status=1).stderr
    assert items_of(dump, "long.tpk", "--skip", 1_100_000, "--count", 3) == late
    ticks = f"{late[0]['tick']}-{late[2]['tick']}"
    found = items_of(dump, "long.tpk", "--ticks", ticks)
    assert all(item in found for item in late) and len(found) < 10


@pytest.mark.parametrize("kernels", [1, 40])
def test_a_seek_in_a_gpu_trace_finds_what_a_pipe_does(dump, generate, kernels):
    generate("-o", "app.tpk", "--to", "tpk", "--shape", "irregular", "--size", "200M",
             "--kernels", kernels)
    data = Path("app.tpk").read_bytes()
    total = records_of(dump, "app.tpk", "--check")[0]["instructions"]
    for skip in range(total // 7, total - 500, total // 7):
        options = "--skip", skip, "--count", 500, "--format", "json"
        assert dump("app.tpk", *options).stdout == dump("-", *options, input=data).stdout


def test_requestors_by_name_and_their_counts(dump):
    Path("probe.trc").write_bytes(gem5_traces.packets(
        *(gem5_traces.packet(500 + 7 * i, cmd=1 + 3 * (i % 2), pkt_id=i % 3) for i in range(2000)),
        requestors=[(0, b"system.cpu1.data"), (1, b"system.cpu10.data"), (2, b"writebacks")]))
    packets = items_of(dump, "probe.trc")
    summary = records_of(dump, "probe.trc", "--summary")[0]
    ticks = [packet["tick"] for packet in packets]
    assert (summary["first_tick"], summary["last_tick"]) == (min(ticks), max(ticks))
    assert summary["seconds"] == (max(ticks) - min(ticks)) / 1e12
    assert sum(row["records"] for row in summary["requestors"]) == 2000
    assert sum(row["reads"] for row in summary["requestors"]) == summary["reads"]
    row = summary["requestors"][0]
    for name in row["id"], row["name"], "cpu1":
        assert items_of(dump, "probe.trc", "--requestor", name) == [
            packet for packet in packets if packet["id"] == row["id"]]
    assert row["name"] in dump("probe.trc", "--requestor", "nobody", status=2).stderr
    assert row["name"] in dump("probe.trc", "--summary").stdout


def test_threads_and_their_counts(dump):
    path = GOLDEN / "threads-program.tpk"
    row = records_of(dump, path, "--summary")[0]["threads"][0]
    own = [record for record in records_of(dump, path) if record.get("thread") == row["id"]]
    assert records_of(dump, path, "--thread", row["id"])[1:] == own and len(own) == row["records"]


@pytest.mark.parametrize("name, options, status, message", [
    ("gpu-programs", ["--ticks", "1-2"], 2, "no ticks"),
    ("nodes-program", ["--thread", 1], 2, "no threads"),
    ("packets-program", ["--skip", "1G"], 1, "leaves nothing, as there are"),
    ("gpu-programs", ["--skip", "1e9"], 1, "leaves nothing, as there are"),
    ("gpu-programs", ["--opcode", "NOSUCH"], 1, "matches the selection: opcode 'NOSUCH'"),
    ("packets-program", ["--count", 0], 2, "above 0")])
def test_a_selection_that_cannot_work_writes_nothing(convert, name, options, status, message):
    assert message in convert(GOLDEN / f"{name}.tpk", *options, "-o", "out", status=status).stderr
    assert not Path("out").exists()


def test_a_stretch_past_the_end_says_so(convert):
    result = convert("-", "--skip", 1, "--count", 5, "-o", "out.tpk", input=LACKEY)
    assert "only 2 of its 5 instructions" in result.stderr


@pytest.mark.parametrize("name", ["gpu-odd", "gpu-values", "packets-odd", "nodes-odd",
                                  "instructions-odd", "threads-odd"])
def test_a_trace_equals_its_copy_and_not_its_start(convert, dump, name):
    convert(GOLDEN / f"{name}.tpk", "-o", "copy.pb")
    assert dump("--diff", GOLDEN / f"{name}.tpk", "copy.pb").stdout == ""
    first = items_of(dump, "copy.pb", "--head", 3)
    count = sum(1 + item.get("weight", 0) for item in first)
    convert("copy.pb", "--count", count, "-o", "start.tpk")
    assert "differ" in dump("--diff", "copy.pb", "start.tpk", status=1).stdout


def test_a_trace_equals_its_export(convert, dump):
    convert(GOLDEN / "gpu-programs.tpk", "--to", "accelsim", "-o", "app")
    dump("--diff", GOLDEN / "gpu-programs.tpk", "app")


def test_the_golden_file_seeks(dump):
    for options in ["--skip", 529_999], ["--ticks", "530000000-"]:
        [last] = items_of(dump, GOLDEN / "packets-extents.tpk", *options)
        assert (last["tick"], last["address"]) == (530_000_000, "0x820593c0")


def test_the_first_difference_is_shown(dump):
    Path("a").write_text(LACKEY)
    Path("b").write_text(LACKEY.replace("3000", "3008"))
    shown = dump("--diff", "a", "b", status=1).stdout
    assert "event 5, in accesses" in shown and "0x3000" in shown and "0x3008" in shown
    dump("--diff", "a", "b", "--count", 1)
    assert [r["address"] for r in records_of(dump, "--diff", "a", "b", status=1)] == [
        ["0x3000"], ["0x3008"]]


def test_a_difference_in_a_gpu_instruction_has_its_place(dump):
    text = dump(GOLDEN / "gpu-programs.tpk", "--kernel", 1, "--format", "text").stdout
    Path("a.traceg").write_text(text)
    Path("b.traceg").write_text(" EXIT2 ".join(text.rsplit(" EXIT ", 1)))
    shown = dump("--diff", "a.traceg", "b.traceg", status=1).stdout
    assert "(kernel 1, block " in shown and "in opcode" in shown and "EXIT2" in shown
