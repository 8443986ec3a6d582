"""Several inputs as one trace, and tracing straight into a .tpk."""
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from accelsim_traces import Kernel, application, read_files, write_files
from plain_stream import stream

# Writes as Accel-Sim's tracer does, by its source.
TRACER = """
import os, subprocess, sys
assert os.environ["USER_DEFINED_FOLDERS"] == os.environ["TRACE_FILE_COMPRESS"] == "1"
folder = os.environ["TRACES_FOLDER"]
assert subprocess.run("echo own | xz | xz -d", shell=True, capture_output=True).stdout == b"own\\n"
open(f"{folder}/stats.csv", "w").close()
for line in open("raw/kernelslist"):
    if line.startswith("kernel"):
        name = line.strip()
        pipe = os.popen(f"xz -1 -T0 > {folder}/{name}.xz", "w")
        pipe.write(open(f"raw/{name}").read())
        pipe.close()
        line = f"{name}.xz\\n"
        assert not [name for name in os.listdir(folder) if ".trace" in name]
    with open(f"{folder}/kernelslist", "a") as commands:
        commands.write(line)
sys.exit(int(sys.argv[1]))
"""


def records(dump, path, kind):
    lines = dump(path, "--format", "json").stdout.splitlines()
    return [record for record in map(json.loads, lines) if record["type"] == kind]


def write_packets(name, ticks, requestor=None, frequency=1000):
    names = f'properties {{key: "requestor 0" value: "{requestor}"}}' if requestor else ""
    Path(name).write_bytes(stream(
        f"stream {{holds: PACKET tick_frequency: {frequency} {names}}}",
        *(f"packet {{tick: {tick} command: 1 address: {tick} size: 4 id: 0}}" for tick in ticks)))


def test_joined_kernels_are_as_if_converted_together(convert, generate):
    generate("-o", "app", "--kernels", 4, "--size", "200K")
    names = [f"kernel-{n}.traceg" for n in range(1, 5)]
    Path("app/kernelslist.g").write_text("\n".join(names))
    for name in names[:3]:
        convert(f"app/{name}")
    convert(*(f"{name}.tpk" for name in names[:3]), f"app/{names[3]}", "-o", "joined.tpk")
    convert("app", "-o", "together.tpk")
    assert Path("joined.tpk").read_bytes() == Path("together.tpk").read_bytes()


def test_selection_and_lacks_are_those_of_the_whole(convert, dump):
    write_files(".", {"a": Kernel(id=1).grouped(), "b": Kernel(id=2, absent=[(0, 0, 0)]).grouped()})
    convert("a", "b", "--kernel", 2, "-o", "joined.tpk")
    assert [kernel["id"] for kernel in records(dump, "joined.tpk", "kernel")] == [2]
    assert "1 of 4 blocks are absent" in dump("joined.tpk").stderr


@pytest.mark.parametrize("selection", [["--only", "reads"], ["--pc", "0-ff", "--salvage"]])
def test_lacks_outlast_the_inputs_of_a_filtered_join(convert, dump, selection):
    write_files(".", {"a": Kernel(id=1).grouped(), "b": Kernel(id=2, absent=[(0, 0, 0)]).grouped()})
    convert("a", "b", *selection, "-o", "joined.tpk")
    said = dump("joined.tpk").stderr
    assert said.count("1 of 4 blocks are absent") == said.count("only a selection") == 1


def test_packets_are_joined_or_merged(convert, dump):
    ticks = [range(0, 9000, 3), range(10, 5000, 2), []]
    for n, part in enumerate(ticks):
        write_packets(f"{n}", part, f"cpu{n}")
    in_order = [(tick, n) for n, part in enumerate(ticks) for tick in part]
    assert "time goes back" in convert(0, 1, 2, "-o", "joined.tpk").stderr
    assert "time goes back" not in convert(0, 1, 2, "--merge", "-o", "merged.tpk").stderr
    for name, expected in ("joined.tpk", in_order), ("merged.tpk", sorted(in_order)):
        assert [(each["tick"], each["id"]) for each in records(dump, name, "packet")] == expected
        assert '"requestor 1":"cpu1"' in dump(name, "--format", "json").stdout.replace(": ", ":")


@pytest.mark.parametrize("words, complaint", [
    ("gpu packets -o out", "only to GPU traces"), ("packets gpu -o out", "only to GPU traces"),
    ("packets slow -o out", "ticks in a second"), ("gpu gpu --merge -o out", "no times"),
    ("gpu out", "goes after -o"), ("packets packets -o out.csv", "implies --to csv")])
def test_what_cannot_be_joined(convert, words, complaint):
    write_files(".", {"gpu": Kernel(length=2).grouped()})
    write_packets("packets", [1])
    write_packets("slow", [1], frequency=10)
    assert complaint in convert(*words.split(), status=2).stderr and not Path("out").exists()


def test_no_input_is_replaced(convert):
    write_packets("a", [1])
    write_packets("b", [2])
    assert "replace the input" in convert("a", "b", "-o", "b", "-f", status=1).stderr


def test_missing_list_stands_for_the_folders_one_packed_file(convert, dump):
    files = application(2, length=3)
    os.mkdir("traces")
    convert(write_files("text", files), "-o", "traces/app.tpk")
    for source in "traces/kernelslist.g", "traces":
        convert(source, "--to", "accelsim", "-o", "out", "-f")
        assert read_files("out") == files
    convert("text", "-o", "traces/other.tpk")
    assert "kernelslist.g" in dump("traces/kernelslist.g", status=1).stderr


@pytest.fixture
def trace(build):
    kernels = {f"kernel-{n}.trace": Kernel(seed=n, id=n).raw() for n in (1, 2)}
    write_files("raw", {**kernels, "kernelslist": "\n".join(["MemcpyHtoD,0x10,4", *kernels, ""])})
    return lambda *command: subprocess.run([build / "cmd/tpk-trace", "-o", "my app.tpk", *command],
                                           capture_output=True, text=True)


def test_tracing_stores_no_text(convert, trace):
    result = trace(sys.executable, "-c", TRACER, "0")
    assert result.returncode == 0, result.stderr
    convert("raw", "-o", "expected.tpk")
    assert Path("my app.tpk").read_bytes() == Path("expected.tpk").read_bytes()
    assert os.listdir("my app.tpk.parts") == ["stats.csv"]
    assert "already exists" in trace("true").stderr


def test_failed_run_keeps_its_kernels(convert, trace):
    assert "wrote no trace" in trace("true").stderr
    assert trace(sys.executable, "-c", TRACER, "3").returncode == 3
    assert not Path("my app.tpk").exists()
    convert("my app.tpk.parts", "-o", "a.tpk")


def test_events_without_times_take_turns_by_instruction(convert):
    steps = [f"I  {pc:08x},4\n L 1ffeff{pc:02x},8\n" for pc in range(5)]
    write_files(".", {"a": "".join(steps[::2]), "b": "".join(steps[1::2])})
    result = convert("a", "b", "--merge", "--to", "lackey", "-o", "-")
    assert result.stdout == "".join(steps)
    assert "each instruction took one tick" in result.stderr
