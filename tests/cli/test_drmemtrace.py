"""DynamoRIO's drmemtrace."""
import itertools
import os
import shutil
import struct
from pathlib import Path

import pytest
from event_traces import (drmemtrace_chunks, entries, events_of, lackey, read_thread, run_program,
                          write_thread)

STEPS = run_program(80)
ZIP = "drmemtrace.app.71.0001.trace.zip"
THREADS = {ZIP: drmemtrace_chunks(STEPS, 71, chunk=120),
           "drmemtrace.app.72.0002.trace.gz": drmemtrace_chunks(STEPS, 72, 1025),
           "drmemtrace.app.73.0003.trace": drmemtrace_chunks(STEPS[:9], 73, 900)}


@pytest.fixture
def app():
    for name, chunks in THREADS.items():
        write_thread(f"app/trace/{name}", chunks)
    Path("app/trace/modules.log").write_text("modules\n")
    return "app"


def contents(folder):
    return {path.name: read_thread(path) for path in Path(folder).iterdir()}


def test_a_folder_comes_back_with_its_names_and_chunks(convert, app):
    assert "modules.log" in convert(app, "-o", "app.tpk").stderr
    assert "modules.log" in convert("app.tpk", "--to", "drmemtrace", "-o", "back").stderr
    assert contents("back") == THREADS


def test_threads_take_turns_by_time(dump, app):
    events = events_of(dump, app)
    times = [event["time"] for event in events]
    turns = [thread for thread, _ in itertools.groupby(event["thread"] for event in events)]
    assert times == sorted(times) and turns[:5] == [73, 71, 72, 71, 72]


def test_every_instruction_has_its_encoding_and_accesses(convert, dump):
    write_thread(ZIP, THREADS[ZIP])
    instructions = [event for event in events_of(dump, ZIP) if event["kind"] == "instruction"]
    assert [event.get("branch", "none") for event in instructions] == [
        step.branch or "none" for step in STEPS]
    assert all(event["encoding"] for event in instructions)
    assert convert(ZIP, "--to", "dinero", "-o", "-").stdout == convert(
        "-", "--to", "dinero", "-o", "-", input=lackey(STEPS)).stdout


@pytest.mark.parametrize("odd", [
    [(47, 4, 0x401000), (10, 4, 0x401000)], [(47, 4, 7), (10, 4, 0x401000), (10, 4, 0x401000)],
    [(47, 8, 2**64 - 1), (47, 3, 5), (10, 11, 0x50)], [(47, 2, 2**40), (10, 2, 0x60)],
    [(47, 2, 9), (28, 5, 1), (10, 2, 0x70)], [(28, 29, 5), (28, 29, 6), (13, 2, 0x80)],
    [(10, 0, 0x90), (0, 4, 64)], [(47, 2, 1), (29, 2, 0x90), (20, 0, 64), (21, 0, 128)],
    [(28, 65535, 1), (55, 3, 2)], [(28, 21, 0), (10, 4, 0x401000)], [(28, 2, 5), (22, 4, 99)]])
def test_odd_entries_come_back(convert, odd):
    whole = drmemtrace_chunks(STEPS, 71)[0]
    data = whole[:-24] + entries(*odd) + whole[-24:]
    convert("-", "-o", "one.tpk", input=data)
    assert convert("one.tpk", "--to", "drmemtrace", "-o", "-", binary=True).stdout == data


def test_a_slice_is_a_whole_trace(convert, app):
    part = "--skip", 100, "--count", 200
    convert(app, *part, "--to", "drmemtrace", "-o", "slice")
    assert convert("slice", "--to", "lackey", "-o", "-").stdout.count("I ") == 200
    for chunks in contents("slice").values():
        types = [entry[0] for entry in struct.iter_unpack("<HHQ", b"".join(chunks))]
        assert types[0] == 25 and types[-2:] == [23, 26] and types.index(47) < types.index(10)


@pytest.mark.parametrize("name, change, message", [
    (ZIP, lambda data: data[:len(data) // 2], "the zip is truncated"),
    (ZIP, lambda data: data[:14] + b"abcd" + data[18:], "wrong checksum"),
    (ZIP, lambda data: b"", "not its header"),
    ("drmemtrace.app.73.0003.trace", lambda data: data[:-12], "does not end with a footer"),
    ("drmemtrace.app.73.0003.trace", lambda data: data + b"x", "truncated"),
    ("drmemtrace.app.73.0003.trace", lambda data: data[:120] + entries((999, 0, 0)) + data[120:],
     "entry 11: its type is unknown"),
    ("drmemtrace.app.73.0003.trace", lambda data: struct.pack("<HHI", 25, 0, 7) + data[12:],
     "64-bit")])
def test_damage_is_named(convert, app, name, change, message):
    path = Path("app/trace", name)
    path.write_bytes(change(path.read_bytes()))
    stderr = convert(app, "--to", "drmemtrace", "-o", "back", status=1).stderr
    assert name in stderr and message in stderr and os.listdir() == ["app"]


def test_a_name_in_a_trace_cannot_leave_the_folder(convert):
    write_thread("aaaaaaa.trace", THREADS[ZIP])
    plain = convert("aaaaaaa.trace", "--to", "proto", "-o", "-", binary=True).stdout
    convert("-", "--to", "drmemtrace", "-o", "out", input=plain.replace(b"aaaaaaa", b"../evil"))
    assert sorted(os.listdir()) == ["aaaaaaa.trace", "out"] and len(os.listdir("out")) == 1


def test_another_traces_threads_are_not_mixed_in(convert, app):
    write_thread("back/drmemtrace.old.9.0009.trace", THREADS[ZIP])
    stderr = convert(app, "--to", "drmemtrace", "-o", "back", "-f", status=1).stderr
    assert "another trace" in stderr and len(os.listdir("back")) == 1


def test_a_raw_recording_is_named(convert):
    write_thread("app/raw/modules.log", [b"modules"])
    assert "drraw2trace" in convert("app", "-o", "app.tpk", status=1).stderr


def test_other_traces_are_refused(convert):
    convert("-", "--to", "drmemtrace", "-o", "out", input=lackey(STEPS), status=2)
    assert not os.listdir()


def test_a_real_thread_comes_back(convert, corpus):
    path = min((corpus / "others/drmemtrace/threadsig-aarch64").glob("*.trace.zip"))
    shutil.copy(path, ".")
    convert(path.name, "-o", "one.tpk")
    convert("one.tpk", "--to", "drmemtrace", "-o", "back")
    assert read_thread(Path("back", path.name)) == read_thread(path)
