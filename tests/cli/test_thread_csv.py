"""The per-thread CSV: reading it as people save it, converting, exporting and simulating."""
import gzip
import json
import lzma
import os
from pathlib import Path

import pytest
from analysis_model import (HEAP, Row, generate_rows, parse_rows, requests_of, write_application,
                            write_rows)
from sim_traces import write_packets
from thread_traces import SHAPES

HEADER = "rw,baseaddr,size,gtid,tgid,wid,ltid,pc\n"
FIRST = "r,0x7fb0fc400000,4,33,0,1,33,0xb0\n"
CLEAN = FIRST + "w,0xffffffffffffffff,16,18446744073709551615,7,2,64,0x1c0\nr,0x0,1,0,0,0,0,0x0\n"


def each_row(change, text=CLEAN):
    return "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


SPELLINGS = {
    "clean": CLEAN,
    "header": HEADER + CLEAN,
    "header with other names": "Op,Address,Bytes,Thread,Block,Warp,Lane,PC\n" + CLEAN,
    "header again": HEADER + CLEAN.replace("\nw", f"\n{HEADER}w"),
    "header in another order": each_row(reversed, HEADER.upper() + CLEAN),
    "titles": "Trace of 4 kernels; run 2\n# 1,2,3,4\n\n" + HEADER + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n,,,,,,,\n\n"),
    "CRLF": (HEADER + CLEAN).replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "BOM": "\ufeff" + CLEAN,
    "BOM and header": "\ufeff" + HEADER + CLEAN,
    "upper case": CLEAN.upper(),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": "a title, with a comma\n" + (HEADER + CLEAN).replace(",", "\t"),
    "no 0x": CLEAN.replace("0x", ""),
    "quotes": each_row(lambda cells: (f'"{cell}"' for cell in cells)),
    "spaces": each_row(lambda cells: (f" {cell} " for cell in cells)),
    "signs and zeros": CLEAN.replace(",4,", ",+4,").replace("0x", "0x" + "0" * 20),
}


@pytest.fixture
def round_trip(convert):
    def run(data, name="trace.csv"):
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        convert(name, "-o", "trace.tpk", "-f")
        return convert("trace.tpk", "--to", "csv", "-o", "-").stdout

    return run


@pytest.mark.parametrize("name", ["trace.csv", "found-by-content"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(round_trip, spelling, name):
    assert round_trip(SPELLINGS[spelling], name) == CLEAN


def test_a_long_title_takes_two_notices(convert):
    result = convert("-", "--to", "csv", "-o", "-", input="a title\n" * 30 + CLEAN)
    assert result.stdout == CLEAN and result.stderr.count("skipped as a title") == 2


@pytest.mark.parametrize("module", [gzip, lzma])
def test_compressed(round_trip, module):
    assert round_trip(module.compress(CLEAN.encode()), "packed") == CLEAN


@pytest.mark.parametrize("extra", [
    ",7", ",", ",a b,0x10,007", ',"a,b"', ',"say ""hi"""', ",ünï", ",x" * 16000])
def test_extra_columns_are_kept(round_trip, extra):
    text = FIRST + FIRST[:-1] + extra + "\n" + CLEAN
    assert round_trip(text) == text


def test_extra_columns_follow_the_separator_and_header(round_trip):
    assert round_trip("r;0x10;4;1;0;0;1;8;1,5;x\n") == 'r,0x10,4,1,0,0,1,0x8,"1,5",x\n'
    assert round_trip(f"cycle,{HEADER}12,{FIRST}") == FIRST[:-1] + ",12\n"


@pytest.mark.parametrize("shape", SHAPES)
def test_generated_traces_return_and_beat_xz(round_trip, shape):
    generate_rows(shape, 1000, 8)
    data = Path("trace.csv").read_bytes()
    assert round_trip(data.replace(b"\n", b"\r\n")) == data.decode()
    factor = 2 if shape == "regular" else 1
    assert factor * os.path.getsize("trace.tpk") <= len(lzma.compress(data, preset=1))


@pytest.fixture
def refusal(convert):
    def run(data):
        Path("bad.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        message = convert("bad.csv", "-o", "bad.tpk", status=1).stderr
        assert os.listdir() == ["bad.csv"] and "bad.csv" in message and message.count("\n") == 1
        return message

    return run


@pytest.mark.parametrize("rows_before", [0, 5000])
@pytest.mark.parametrize("column, cell, cause", [
    (1, "x", "neither r nor w"), (1, "read", "neither r nor w"), (1, "", "is empty"),
    (2, "0xg0", "not a hexadecimal number"), (2, "0x", "not a hexadecimal number"),
    (2, "0x1" + "0" * 16, "64 bits"), (2, "-0x10", "is negative"), (2, "0x1\0", '"0x1?"'),
    (3, "four", "not a whole number"), (3, "4.5", "not a whole number"), (3, str(2**32), "32 bits"),
    (4, "-2", "is negative"), (4, "", "is empty"), (4, str(2**64), "64 bits"),
    (5, "-1", "is negative"), (6, "0x1", "not a whole number"),
    (8, "pc", "not a hexadecimal number"), (8, "", "is empty")])
def test_a_bad_cell_is_named(refusal, rows_before, column, cell, cause):
    cells = FIRST.strip().split(",")
    cells[column - 1] = cell
    message = refusal(FIRST * rows_before + ",".join(cells) + "\n" + CLEAN)
    assert f"line {rows_before + 1}, column {column} " in message and cause in message


@pytest.mark.parametrize("data, cause", [
    ("", "is empty"), (HEADER, "no line is an access"),
    (FIRST + "\r\n\nr,0x10,4,0\n", "line 4, column 5 (tgid) is missing"),
    (FIRST + "Total\n", "line 2, column 1"), (CLEAN.encode("utf-16"), "UTF-16"),
    (FIRST + FIRST[:-1] + ',"open\n' + CLEAN, "line 2, column 9: the quote is not closed"),
    ("rw,gtid,size,address,a,b,c,pc\n" + CLEAN, "no column for tgid"),
    ("a,b,c,d,e,f,g,h\n" + CLEAN, "line 1: the heading has no column for rw"),
    ("rw,addr,address,size,gtid,tgid,wid,ltid,pc\n", "more than one column for baseaddr"),
    (FIRST[:-1] + ',"a\n' + FIRST + FIRST[:-1] + ',b"\n', "line 1, column 9: the quote"),
    ("r,140398092451840,4,0,0,0,0,a0\n", "column 2 (baseaddr)"),
    ("r,4096,4,0,0,0,0,160\n", 'column 2 (baseaddr): "4096" may be decimal'),
    ("r,0x10,4,0,0,0,0,8\nr,0x10,4,0,0,0,0,160\n", "line 2, column 8 (pc)"),
    (FIRST[:-1] + "," + "x" * 33000 + "\n", "limit of 32768"), (FIRST + "x" * 200000, "limit")],
    ids=lambda value: repr(value[:24]))
def test_a_bad_file_is_named(refusal, data, cause):
    assert cause in refusal(data)


def test_columns_go_by_their_names(round_trip):
    text = "op,Address,bytes,block id,thread_id,warp,lane,ip\nr,0x10,4,5,7,1,3,0xa0\n"
    assert round_trip(text) == "r,0x10,4,7,5,1,3,0xa0\n"


@pytest.mark.parametrize("radix, row", [(10, "r,0x1000,4,0,0,0,0,0xa0\n"),
                                        (16, "r,0x4096,4,0,0,0,0,0x160\n")])
def test_the_radix_settles_a_doubt(dump, radix, row):
    text = "r,4096,4,0,0,0,0,160\n" * 3
    assert dump("-", "--format", "text", "--radix", radix, input=text).stdout == row * 3


@pytest.mark.parametrize("text, cut", [(CLEAN[:-1], True), (FIRST[:-2], True), (CLEAN, False),
                                       (CLEAN.replace("\n", "\r"), False)])
def test_a_last_row_without_its_end_is_reported(dump, text, cut):
    assert ("has no line end" in dump("-", input=text).stderr) == cut


def test_a_printed_table_reads_back(dump, round_trip):
    rows = round_trip(dump("-", "--format", "csv", input=CLEAN).stdout).splitlines()
    assert [row.split(",")[:8] for row in rows] == [row.split(",") for row in CLEAN.splitlines()]


def test_a_cut_archive_is_refused(refusal):
    assert "truncated" in refusal(lzma.compress(CLEAN.encode() * 100)[:-30])


def test_dump_gives_each_access_its_position(dump):
    write_rows([Row("r", 0, 4, thread, 0, 0, 0, 0) for thread in (9, 4, 9, 9, 4)])
    records = map(json.loads, dump("trace.csv", "--format", "json").stdout.splitlines())
    assert [record["position"] for record in records if "position" in record] == [0, 0, 1, 2, 1]


def test_export_has_a_file_for_each_kernel(convert):
    kernels = write_application()
    convert("app", "--to", "csv", "-o", "out")
    assert {path.name: parse_rows(path.read_text()) for path in Path("out").iterdir()} == {
        f"kernel-{kernel.number}.csv": kernel.rows() for kernel in kernels}
    assert "exists" in convert("app", "--to", "csv", "-o", "out", status=None).stderr


def test_export_to_one_file_takes_one_kernel(convert):
    kernels = write_application()
    assert "--kernel" in convert("app", "--to", "csv", "-o", "one.csv", status=2).stderr
    assert not Path("one.csv").exists()
    convert("app", "--to", "csv", "-o", "one.csv", "--kernel", 3)
    assert parse_rows(Path("one.csv").read_text()) == kernels[2].rows()


def test_gem5_does_not_export(convert):
    result = convert(write_packets("packets.txt"), "--to", "csv", "-o", "out.csv", status=2)
    assert "tpk-dump --format csv" in result.stderr and not Path("out.csv").exists()


def simulate(sim):
    lines = sim("trace.csv", "--format", "accelsim").stdout.splitlines()
    return dict(map(str.strip, line.split(" = ", 1)) for line in lines if " = " in line)


@pytest.mark.parametrize("shape", ["regular", "graph", "shuffled"])
def test_simulation_coalesces_each_warp(sim, shape):
    rows = generate_rows(shape, 600, 8)
    requests, counters = requests_of(rows, lambda row: (row.block, row.warp)), simulate(sim)
    assert int(counters["gpu_sim_insn"]) == len(rows)
    assert int(counters["L1D_total_cache_accesses"]) == sum(
        len({row.address // 32 for row in request}) for request in requests)


@pytest.mark.parametrize("ids, sectors", [
    (lambda thread: (0, thread // 32, thread), 8),
    (lambda thread: (0, thread // 32, thread % 32), 8),
    (lambda thread: (thread // 32, 0, 0), 8), (lambda thread: (0, 0, 0), 8),
    (lambda thread: (0, thread % 2, thread // 2), 16), (lambda thread: (0, thread, 0), 64)])
@pytest.mark.parametrize("base", [0, HEAP])
def test_ids_form_the_warps(sim, ids, sectors, base):
    write_rows([Row("r", base + 4 * thread, 4, thread, *ids(thread), 0) for thread in range(64)])
    assert int(simulate(sim)["L1D_total_cache_accesses"]) == sectors


@pytest.mark.parametrize("size, sectors", [(0, 1), (3, 1), (12, 2), (100, 4)])
def test_accesses_of_any_size(analyze, size, sectors):
    write_rows([Row("r", HEAP + 24, size, 0, 0, 0, 0, 0)])
    assert json.loads(analyze("memory", "trace.csv", "--format", "json").stdout)[
        "footprint_sectors"] == sectors
