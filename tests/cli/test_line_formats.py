"""The formats with a line for each access: finding, reading and writing them back."""
import lzma
import os
import random
from pathlib import Path

import pytest
from event_traces import LINE_FORMS, plain_accesses, run_program

STEPS = run_program(40)


@pytest.fixture
def back(convert):
    """A text after a trip through a .tpk, written in the format that it should be found as."""
    def run(text, form, *options):
        convert("-", "-o", "trace.tpk", "-f", *options, input=text.encode())
        result = convert("trace.tpk", "--to", form.split(":")[0], "-o", "-", binary=True)
        assert "cannot hold" not in result.stderr
        return result.stdout.decode()

    return run


@pytest.fixture
def accesses(convert):
    def run(text, *options):
        lines = convert("-", "--to", "ramulator2", "-o", "-", *options, input=text).stdout
        return [(word == "ST", int(at, 16)) for word, at in map(str.split, lines.splitlines())]

    return run


@pytest.mark.parametrize("form", LINE_FORMS)
def test_each_form_is_found_and_comes_back(back, accesses, dump, form):
    text = LINE_FORMS[form](STEPS)
    assert back(text, form) == dump("trace.tpk", "--format", "text").stdout == text
    expected = [(write, at) for _, _, write, at, _ in plain_accesses(STEPS)]
    if form == "ramulator-cpu":
        expected = [pair for write, at in expected
                    for pair in [(False, at), (True, at + 65536)][:1 + write]]
    assert accesses(text) == expected


SPELLINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no last line end": lambda text: text[:-1],
    "upper case": str.upper,
    "lower case": str.lower,
    "tabs": lambda text: text.replace(" ", "\t"),
    "mixed blanks": lambda text: text.replace(" ", " \t").replace("\n", "  \n"),
    "empty lines and comments": lambda text: "# run 7\n" + text.replace("\n", "\n\n", 9) + "#eof\n",
    "zeros": lambda text: text.replace("0x", "0x" + "0" * 12),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("form", ["lackey", "pinatrace", "dinero",
                                  "ramulator-cpu", "dramsim3", "stl"])
def test_other_spellings_mean_the_same_and_come_back(back, accesses, form, spelling):
    text = LINE_FORMS[form](STEPS)
    changed = SPELLINGS[spelling](text)
    assert back(changed, form) == changed
    assert accesses(changed) == accesses(text)


@pytest.mark.parametrize("form", LINE_FORMS)
def test_a_changed_byte_is_refused_at_its_line_or_comes_back(convert, form):
    draw = random.Random(form)
    text, name = LINE_FORMS[form](STEPS[:20]), form.split(":")[0]
    for _ in range(6):
        at = draw.randrange(len(text))
        changed = text[:at] + draw.choice("0xX,: \t(g-") + text[at + 1:]
        result = convert("-", "--from", name, "--to", name, "-o", "-", input=changed, status=None)
        if result.returncode == 0:
            assert result.stdout == changed
        else:
            assert f"line {text.count(chr(10), 0, at) + 1}: " in result.stderr


@pytest.mark.parametrize("text, message", [
    ("I  00401000,4\n" * 3 + "hello\n", "line 4: 'hello' is not a line of lackey"),
    ("I  00401000,4\nI  0040", "line 2: the file seems truncated"),
    ("I  00401000,4\n L 1ffffffffffffffff,4\n", "line 2: "),
    ("I  00401000,4\n L 1000,4294967296\n", "line 2: "),
    ("==7== Lackey\n==7== Exit\n", "--trace-mem=yes"),
    ("9 64\n9 18446744073709551616\n", "line 2: "),
    ("address type cycle\n0x40 READ 1\n0x80 READ 2\n", "line 1: 'address type cycle'"),
    ("0x40 READ 1\n0x80 FLUSH 2\n", "line 2: "),
    ("#\r\n# Pin\r\n\r\n0x4008: R 0x6020; TID: 7\r\n", "line 4 is '0x4008: R 0x6020; TID: 7'"),
    ("# Pin\rW 4096\rR 8192\r", "line 2 is 'W 4096'"),
    ("\x1b[2J" + "x" * 99, f"line 1 is '?[2J{'x' * 56}...'"),
    ("0 1000\n1 2000\n", "--from dinero or --from ramulator-cpu"),
    pytest.param("LD 64\n#" + "x" * 500_000, "line 2 is past the limit", id="long line")])
def test_bad_text_is_named_and_leaves_nothing(convert, text, message):
    assert message in convert("-", "-o", "out.tpk", input=text, status=1).stderr
    assert not os.listdir()


def test_a_doubt_is_settled_by_the_option_or_the_name(accesses, dump):
    assert accesses("1 1000\n", "--from", "dinero") == [(True, 0x1000)]
    assert accesses("1 1000\n", "--from", "ramulator-cpu") == [(False, 1000)]
    Path("trace.din").write_text("1 1000\n")
    assert "dinero" in dump("trace.din").stdout


def test_dinero_ignores_what_follows_its_fields(accesses):
    assert accesses("2 130 4\ti1\n0 ff2f80 4\td1\n1 20 4\td2\n") == [(False, 0xff2f80), (True, 32)]


def test_counters_in_remarks_come_back(back):
    ends = ["0", "00", "007", "9" * 18, "9" * 25, "1" + "0" * 20, "x" * 38 + "12", "x" * 39 + "12"]
    text = "".join(f"r 40 4 i{end}\n#{end}\n" for end in [*ends, *range(5000)])
    assert back(text, "dinero") == text and os.path.getsize("trace.tpk") < 1000


def test_a_null_pointer_of_pin(back, accesses):
    text = "0x4010: R (nil)\n0x4014: W 0x10\n"
    assert back(text, "pinatrace") == text and accesses(text) == [(False, 0), (True, 16)]


def test_a_cut_is_reported_and_can_be_salvaged(convert, dump):
    assert "line 2 has no line end" in dump("-", input="LD 0x40\nST 0x4").stderr
    text = LINE_FORMS["lackey"](run_program(9000))
    cut = lzma.compress(text.encode(), preset=0)[:-2000]
    assert "truncated" in convert("-", "-o", "out.tpk", input=cut, status=1).stderr
    kept = dump("-", "--salvage", "--format", "text", input=cut).stdout
    assert kept.endswith("\n") and len(kept) > len(text) / 2 and text.startswith(kept)


def test_relative_times_of_dramsys(convert):
    text = "5:\tread\t0x0\n5:\twrite\t0x40\n"
    Path("a.rstl").write_text(text)
    assert convert("a.rstl", "--to", "stl", "-o", "-").stdout == text.replace("5:\tw", "10:\tw")
    convert("a.rstl", "--to", "stl", "-o", "b.rstl")
    assert Path("b.rstl").read_text() == text


@pytest.mark.parametrize("form", LINE_FORMS)
def test_smaller_than_xz(back, form):
    text = LINE_FORMS[form](run_program(1500))
    assert back(text, form) == text
    assert os.path.getsize("trace.tpk") < len(lzma.compress(text.encode(), preset=6))


def test_loops_without_pcs_beat_xz(back):
    chance = random.Random(1)
    bodies = [[(chance.getrandbits(30), chance.choice([0, 0, 4, 8])) for _ in range(23)]
              for _ in range(9)]
    text = "".join(f"LD {start + stride * turn:#x}\n" for _ in range(60)
                   for body in [chance.choice(bodies)] for turn in range(chance.randrange(40))
                   for start, stride in body)
    assert back(text, "ramulator2") == text
    assert os.path.getsize("trace.tpk") < len(lzma.compress(text.encode(), preset=6))


def copies(trips):
    """A lackey trace of a loop that copies so many words at each call, after a random branch."""
    chance = random.Random(0)
    return "".join("I  00400000,5\n" + "I  00400005,2\n" * chance.randrange(2) + "".join(
        f"I  00400100,3\n L {0x7f000000 + 8 * turn:08x},8\n S {0x7e000000 + 8 * turn:08x},8\n"
        for turn in range(trip)) + "I  00400103,1\n" for trip in trips)


@pytest.mark.parametrize("trip", [12, 64, 300])
def test_a_loop_that_repeats_its_length_costs_next_to_nothing(back, trip):
    sizes = []
    for calls in (200, 1000):
        text = copies([trip] * calls)
        assert back(text, "lackey") == text
        sizes.append(os.path.getsize("trace.tpk"))
    assert 8 * (sizes[1] - sizes[0]) / 800 < 1.5  # bits for a call, of which the branch takes 1


@pytest.mark.parametrize("seed", range(4))
def test_loops_that_end_early_or_late_come_back(back, seed):
    chance = random.Random(seed)
    text = copies(max(1, trip + chance.choice([0, 0, 0, 0, -1, 1, -trip // 2, 60]))
                  for trip in chance.sample([5, 7, 50, 64, 1024, 1026, 1100], 4) for _ in range(15))
    assert back(text, "lackey", *["--best"] * (seed % 2)) == text


@pytest.mark.parametrize("form, lines", [
    ("lackey", ["I  00400000,4", "I  400000,4", "I  0040AB00,12", " L 1ffefff8a8,8",
                "I  00400000,4 ", " S 1ffefff8a8,16", " M 00000010,8", "==1== note", ""]),
    ("dinero", ["i 400000 4", "I 00400000 4", "r 7ff0 8", "w 7FF0 8 x", "2 400000", "0\t7ff0"])])
def test_lines_that_come_again_keep_their_spelling(back, form, lines):
    chance = random.Random(form)
    text = "".join(chance.choice(lines) + chance.choice(["\n", "\n", "\r\n", "\r"])
                   for _ in range(3000)) + lines[0]
    assert back(text, form, "--from", form) == text


def test_real_traces(convert, corpus):
    for name, form, xz_size in [("dramsim3/example.trace", "dramsim3", 109_300),
                                ("dramsys/example.stl", "stl", 1364)]:
        path = corpus / "others" / name
        convert(path, "-o", "trace.tpk", "-f")
        assert 1.5 * os.path.getsize("trace.tpk") < xz_size
        assert convert("trace.tpk", "--to", form, "-o", "-").stdout == path.read_text()


@pytest.mark.parametrize("form", ["lackey", "pinatrace:values", "ramulator-cpu", "stl:lengths",
                                  "dramsim3:k6"])
def test_a_released_file_keeps_its_spelling(dump, root, form):
    path = root / f"tests/golden/events/{form.split(':')[0]}.tpk"
    assert dump(path, "--format", "text").stdout == LINE_FORMS[form](run_program(300))
