"""The plain stream, read and written from Python with protoc's output alone."""
import json
import re
import subprocess
from pathlib import Path

import pytest
from plain_stream import (SAMPLES, SCHEMAS, decode, encode, frame, generated_module, parse, split,
                          stream)

KERNEL = 'kernel {name: "k" grid {x: 2} block {x: 64}}'
START = [KERNEL, "block {}", "warp {}"]
EXIT = 'gpu_instruction {pc: 16 opcode: "EXIT"}'


@pytest.fixture
def again(convert):
    """Reads a stream from a pipe, and decodes what is written for it."""
    return lambda data: decode(convert("-", "--to", "proto", "-o", "-", input=data,
                                       binary=True).stdout)


def used_fields(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type:
            for part in value if field.label == field.LABEL_REPEATED else [value]:
                yield from used_fields(part)


def defined_fields(descriptor):
    for field in descriptor.fields:
        yield field.full_name
        if field.message_type:
            yield from defined_fields(field.message_type)


def test_the_samples_use_every_field():
    used = {name for lines in SAMPLES.values() for record in parse(*lines)
            for name in used_fields(record)}
    assert used == set(defined_fields(generated_module("records").Record.DESCRIPTOR))


@pytest.mark.parametrize("name", SAMPLES)
def test_every_field_survives_a_tpk(convert, name):
    Path("in").write_bytes(stream(*SAMPLES[name]))
    convert("in", "-o", "packed.tpk")
    convert("packed.tpk", "--to", "proto", "-o", "out")
    assert decode(Path("out").read_bytes()) == parse(*SAMPLES[name])
    assert Path("out").read_bytes() == Path("in").read_bytes()


def test_addresses_are_explicit(generate, convert, dump):
    generate("-o", "app", "--kernels", 2, "--blocks", 2, "--warps", 2)
    convert("app", "--to", "proto", "-o", "app.pb")
    instructions = [record.gpu_instruction for record in decode(Path("app.pb").read_bytes())
                    if record.HasField("gpu_instruction")]
    total = sum(inst.pc + inst.mask + sum(inst.addresses) for inst in instructions)
    expected = json.loads(dump("app", "--check", "--format", "json").stdout)
    assert len(instructions) == expected["instructions"]
    assert f"{total % 2**64:016x}" == expected["sum"]


def test_a_minimal_tracer_gets_defaults(again):
    records = again(stream(*START, EXIT, 'gpu_instruction {opcode: "NOP" dropped: true}', EXIT,
                           "warp {id: 1}", KERNEL))
    kernel = 'kernel {name: "k" id: %d grid {x: 2 y: 1 z: 1} block {x: 64 y: 1 z: 1}}'
    whole_exit = 'gpu_instruction {pc: 16 opcode: "EXIT" mask: 0xffffffff}'
    assert records == parse(
        kernel % 1, "block {id {x: 0 y: 0 z: 0}}", "warp {instruction_count: 2 dropped_count: 1}",
        whole_exit, 'gpu_instruction {opcode: "NOP" dropped: true mask: 0xffffffff}', whole_exit,
        "warp {id: 1 instruction_count: 0}", kernel % 2)


def test_a_minimal_trace_converts_and_simulates(convert, dump, sim):
    load = f'gpu_instruction {{opcode: "LDG.E" width: 4 addresses: {list(range(4096, 4224, 4))}}}'
    Path("app.pb").write_bytes(stream(*START, load, EXIT))
    convert("app.pb", "--to", "accelsim", "-o", "text")
    checks = [json.loads(dump(path, "--check", "--format", "json").stdout)
              for path in ("app.pb", "text")]
    assert checks[0]["addresses"] == 32
    assert checks[0]["sum"] == checks[1]["sum"]
    assert "gpu_sim_insn = 64\n" in sim("app.pb", "--format", "accelsim").stdout


@pytest.mark.parametrize("header", [[], ["stream {}"]])
def test_the_stream_header_is_optional(again, header):
    node = "node {sequence: 1 type: COMPUTE}"
    assert again(stream(*header, node)) == parse("stream {holds: NODE}", node)


def test_long_warps_are_counted_through_a_pipe(convert):
    """They outgrow the memory for looking ahead, one after another."""
    load = stream(f"""gpu_instruction {{opcode: "LDG" width: 4 mask: 0xffffffff
                      addresses: {[n * n for n in range(32)]}}}""")
    lengths = [20000, 3, 40000, 17000]
    start = stream('kernel {name: "k" id: 1 grid {x: 1 y: 1 z: 1} block {x: 128 y: 1 z: 1}}',
                   "block {id {x: 0 y: 0 z: 0}}")
    bare, counted = (start + b"".join(stream(warp % length) + load * length for length in lengths)
                     for warp in ("warp {} # %d", "warp {instruction_count: %d}"))
    assert convert("-", "--to", "proto", "-o", "-", input=bare, binary=True).stdout == counted


def test_other_valid_encodings(again):
    """Fields out of order, lists that are not packed, and unknown fields."""
    op = parse('gpu_instruction {pc: 8 opcode: "LDS" width: 4}')[0].gpu_instruction
    addresses = b"".join(b"\x79" + value.to_bytes(8, "little") for value in (40, 4))
    body = addresses + b"\xa0\x06\x01" + op.SerializeToString() + b"\x75\x03\x00\x00\x00"
    records = again(stream(*START) + frame(b"\xa0\x06\x01\x32" + frame(body)))
    assert records[3:] == parse(
        'gpu_instruction {pc: 8 opcode: "LDS" width: 4 mask: 3 addresses: [40, 4]}')


def test_edited_addresses_win_over_their_spelling(again):
    edited = """gpu_instruction {opcode: "LDG" width: 4 mask: 5 addresses: [8, 99]
                address_form {stride: 4}}"""
    assert again(stream(*START, edited))[3].gpu_instruction.addresses == [8, 99]


def instruction(fields):
    return [*START, f"gpu_instruction {{{fields}}}"]


@pytest.mark.parametrize("lines, cause", [
    (instruction("pc: 1"), "the opcode is missing"),
    (instruction('opcode: "LDG E"'), "is not one word"),
    (instruction('opcode: "A\\000"'), "opcode holds a zero byte"),
    (instruction('opcode: "A" sources: "R256"'), '"R256" is no register'),
    (instruction('opcode: "A" sources: "X1"'), '"X1" is no register'),
    (instruction(f'opcode: "A" destinations: "R1" sources: {["R1"] * 16}'), "than 16 registers"),
    (instruction('opcode: "A" immediates: [1, 2, 3]'), "more than 2 immediates"),
    (instruction('opcode: "LDG" mask: 1 addresses: 4'), "need a width"),
    (instruction('opcode: "LDG" width: 4 mask: 3 addresses: 4'), "mask 00000003 has 2 active"),
    (instruction('opcode: "A" sources: "R1" values {}'), "1 or 32 lanes for each register"),
    (['kernel {name: "k"}'], "needs its grid and its block"),
    ([KERNEL, "warp {}"], "a warp cannot follow a kernel"),
    ([EXIT], "cannot start with a GPU instruction"),
    ([*START[:2], "warp {instruction_count: 1}", EXIT, EXIT], "more than its 1 instructions"),
    (["packet {}", "node {}"], "cannot hold a dependency node"),
    (["node {sequence: 2 order_parents: 2}"], "not an earlier one"),
    (['thread_access {extra_columns: "7"}'], "must start with a comma"),
    ([KERNEL, ""], "one of its kinds"),
])
def test_a_bad_record_is_named(convert, lines, cause):
    Path("in.pb").write_bytes(stream(*lines))
    message = convert("in.pb", "-o", "out.tpk", status=1).stderr
    assert f"in.pb: record {len(lines)} at byte {len(stream(*lines[:-1]))}: " in message
    assert cause in message
    assert not Path("out.tpk").exists()


@pytest.mark.parametrize("tail, cause", [
    (b"\x05\x22", "cut short"),
    (b"\xff\xff\xff\xff\x0f" + bytes(20), "limit of 16 MiB"),
    (frame(b"\xa2\x06\x00"), "unknown kind of record (field 100)"),
    (frame(b"\x22\x01\x0b"), "malformed"),
    (frame(b"\x22\x02\x08\x01"), "id has wire type 0"),
    (frame(b"\x22\x06\x20\x80\x80\x80\x80\x10"), "does not fit in 32 bits"),
    (None, "has 1 of its 2 instructions"),
])
def test_damage_is_named(dump, tail, cause):
    tail = tail or stream("block {}", "warp {instruction_count: 2}", EXIT)
    assert cause in dump("-", "--check", input=stream(KERNEL) + tail, status=1).stderr


def test_salvage_keeps_the_records_before_the_damage(convert):
    packets = parse("stream {holds: PACKET}", *(f"packet {{tick: {n}}}" for n in range(1, 50)))
    Path("in").write_bytes(encode(packets)[:-1])
    convert("in", "--salvage", "--to", "proto", "-o", "out")
    assert decode(Path("out").read_bytes()) == packets[:-1]


def test_protoc_decodes_the_containers_own_messages(generate, convert):
    generate("-o", "gpu.tpk", "--to", "tpk", "--blocks", 1, "--warps", 1, "--length", "20K")
    convert("-", "-o", "nodes.tpk", input=stream(*SAMPLES["nodes"]))
    kinds = set()
    for data in (Path("gpu.tpk").read_bytes(), Path("nodes.tpk").read_bytes()):
        assert data[:4] == b"\x89TPK"
        messages = list(split(data[4:]))
        for message in messages[:6] + messages[-3:]:
            text = subprocess.check_output(
                ["protoc", f"-I{SCHEMAS}", "--decode=tracepack.Frame", "tpk.proto"], input=message)
            assert not re.search(rb"^\d", text, re.MULTILINE), "a field that the schema lacks"
            kinds.add(re.match(rb"kind: (\w+)", text)[1].decode())
    assert kinds == set(generated_module("tpk").Frame.Kind.keys()) - {"UNKNOWN"}
