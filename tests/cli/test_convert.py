"""tpk-convert: names, packed inputs, the closing line, and never harming a file."""
import bz2
import fcntl
import gzip
import json
import lzma
import os
import re
import resource
import signal
import subprocess
import tarfile
import time
import zlib
from pathlib import Path

import pytest
from terminal import run_on_terminal

ROWS = "".join(f"r,{4 * row:#x},4,{row % 64},0,0,0,0x8\n" for row in range(9000))


def tree():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def totals(dump, *arguments, **options):
    return json.loads(dump(*arguments, "--check", "--format", "json", **options).stdout)


@pytest.fixture
def app(generate):
    generate("-o", "app", "--kernels", 2, "--blocks", 4, "--warps", 2, "--shape", "irregular")
    return "app"


@pytest.mark.parametrize("source, options, name", [
    ("app", [], "app.tpk"), ("app//", [], "app.tpk"), ("app/.", [], "app.tpk"),
    ("app/kernelslist.g", [], "kernelslist.g.tpk"),
    ("app/kernel-2.traceg", [], "kernel-2.traceg.tpk"),
    ("app", ["--to", "accelsim"], "app-accelsim"), ("app", ["--to", "csv"], "app-csv"),
    ("app", ["--to", "proto"], "app.pb")])
def test_default_names(convert, app, source, options, name):
    result = convert(source, *options)
    assert set(os.listdir()) == {"app", name} and result.stdout == ""


@pytest.mark.parametrize("name, format", [("a.csv", "csv"), ("a.PB", "proto"), ("a.dat", "tpk")])
def test_the_extension_chooses_the_format(convert, dump, name, format):
    for options, expected in ([], format), (["--to", "tpk"], "tpk"):
        convert("-", "-fo", name, *options, input=ROWS)
        assert json.loads(dump(name, "--summary", "--format", "json").stdout)["format"] == expected


def test_a_single_file_goes_into_a_named_folder(convert, app):
    os.mkdir("store")
    assert "store/app.tpk:" in convert(app, "-o", "store").stderr
    assert "store/app.pb:" in convert(app, "-o", "store/", "--to", "proto").stderr
    assert sorted(os.listdir("store")) == ["app.pb", "app.tpk"]
    assert "already exists" in convert(app, "-o", "store", status=1).stderr
    assert "input" in convert("store/app.pb", "--to", "proto", "-fo", "store", status=1).stderr


def test_the_closing_line(convert, app):
    Path(app, "notes\033.txt").write_text("hello")
    assert re.fullmatch(r"tpk-convert: app\.tpk: [\d.]+ KiB -> [\d.]+ KiB, [\d.,]+x smaller, "
                        r"[\d.]+ s; not packed: notes\?\.txt\n", convert(app).stderr)
    assert convert(app, "-qf").stderr == ""
    assert re.search(r"a slice of .*KiB -> .*B, [\d.]+ s", convert(app, "-f", "--warp", 0).stderr)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress, zstd])
def test_compression_is_found_by_content(convert, pack):
    expected = convert("-", "-o", "-", input=ROWS, binary=True).stdout
    joined = pack(ROWS[:999].encode()) + pack(ROWS[999:].encode())
    Path("rows").write_bytes(joined)
    assert convert("rows", "-o", "-", binary=True).stdout == expected
    assert convert("-", "-o", "-", input=joined, binary=True).stdout == expected
    assert convert("-", "-o", "-", input=pack(expected), binary=True).stdout == expected
    for cut in (20, len(joined) // 2, len(joined) - 1):
        assert "truncated" in convert("-", "-o", "out", input=joined[:cut], status=1).stderr
    assert "is empty" in convert("-", "-o", "out", input=gzip.compress(b""), status=1).stderr
    assert os.listdir() == ["rows"]


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_archives(convert, dump, app, compression):
    with tarfile.open("bundle", f"w:{compression}") as archive:
        archive.add(app)
    data = Path("bundle").read_bytes()
    assert totals(dump, "bundle") == totals(dump, "-", input=data) == totals(dump, app)
    assert "truncated" in convert("-", "-o", "out", input=data[:len(data) // 2], status=1).stderr


@pytest.mark.parametrize("content, complaint", [
    (b"", "is empty"), (b"\x7fELF\x02\x01" + bytes(99), "not a trace"), (b"PK\3\4....", "zip"),
    (bytes(5000), "not a trace"),
    ("-kernel name = k\n".encode("utf-16"), "UTF-16")])
def test_what_is_no_trace_is_named(convert, content, complaint):
    Path("thing").write_bytes(content)
    message = convert("thing", status=1).stderr
    assert "thing" in message and complaint in message and os.listdir() == ["thing"]


def test_existing_files_need_force(convert, dump, app):
    Path("app.tpk").write_text("precious")
    assert "-f" in convert(app, status=1).stderr
    convert("absent", "-fo", "app.tpk", status=1)
    assert Path("app.tpk").read_text() == "precious"
    convert(app, "-f")
    assert totals(dump, "app.tpk") == totals(dump, app)


@pytest.mark.parametrize("words", [
    "app.tpk -o app.tpk", "app.tpk -o ./link", "app --to accelsim -o app/",
    "app/kernelslist.g --to accelsim -o app", "app -o app/kernel-1.traceg",
    "app/kernelslist.g -o app/../app/kernel-2.traceg", "app/kernel-1.traceg --to accelsim -o app"])
def test_not_even_force_replaces_the_input(convert, app, words):
    convert(app)
    os.link("app.tpk", "link")
    before = tree()
    assert "input" in convert(*words.split(), "-f", status=1).stderr
    assert tree() == before


def test_an_output_may_lie_beside_the_input(convert, app):
    convert(app, "-o", "app/app.tpk")
    convert(app, "-fo", "app/app.tpk")
    convert(app, "--to", "csv", "-o", app)


def test_a_raw_trace_can_be_grouped_into_its_own_folder(convert, generate):
    generate("-o", "raw", "--to", "raw", "--blocks", 2)
    before = tree()
    convert("raw", "--to", "accelsim", "-o", "raw")
    raw_list = next(name for name in before if "kernelslist" in name)
    convert(raw_list, "--to", "accelsim", "-fo", "raw")
    assert tree() == {**tree(), **before} and "raw/kernelslist.g" in tree()


def test_devices_and_pipes_are_written_in_place(convert, app):
    expected = convert(app, "-o", "-", binary=True).stdout
    convert(app, "-o", "/dev/null")
    assert convert(app, "-o", "/dev/stdout", binary=True).stdout == expected
    os.mkfifo("fifo")
    with subprocess.Popen(["cat", "fifo"], stdout=subprocess.PIPE) as reader:
        convert(app, "-o", "fifo")
        assert reader.stdout.read() == expected
    assert Path("fifo").is_fifo()


def test_an_output_pipe_is_widened(convert, app):
    reading, writing = os.pipe()
    usual = fcntl.fcntl(reading, fcntl.F_GETPIPE_SZ)
    convert(app, "-o", "-", stdout=writing)
    assert fcntl.fcntl(reading, fcntl.F_GETPIPE_SZ) > usual


@pytest.mark.parametrize("options", ["--to tpk", "--to proto", "--to accelsim", "--to tracez",
                                     "--to csv", "--to accelsim --compress xz"])
@pytest.mark.parametrize("replacing", [False, True])
def test_a_failed_write_changes_nothing(convert, app, options, replacing):
    if replacing:
        convert(app, "-o", "out", "--kernel", 2, *options.split())
    before = tree()
    result = convert(app, "-fo", "out", *options.split(), status=1,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert "File too large" in result.stderr and tree() == before


@pytest.mark.parametrize("number, format", [
    (signal.SIGINT, "tpk"), (signal.SIGINT, "accelsim"), (signal.SIGTERM, "accelsim"),
    (signal.SIGHUP, "csv"), (signal.SIGKILL, "tpk")])
@pytest.mark.parametrize("source, kernels", [("proto", 9), ("grouped", 1), ("raw", 1)])
def test_a_signal_leaves_nothing(convert, generate, number, format, source, kernels):
    data = generate("-o", "-", "--to", source, "--kernels", kernels, "--size", "4M",
                    binary=True).stdout
    command = [convert.path, "-", "--to", format, "-o", "out", "-j", "3"]
    with subprocess.Popen(command, stdin=subprocess.PIPE,
                          preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL)
                                              for n in (signal.SIGINT, signal.SIGHUP)]) as process:
        process.stdin.write(data[:-100])  # more than a pipe holds, so the command is at work
        process.stdin.flush()
        time.sleep(0.1)
        process.send_signal(number)
        assert process.wait(60) == -number
    assert os.listdir() == []


def test_closed_standard_streams_do_not_lead_into_the_output(convert, dump, generate):
    generate("-o", "raw", "--to", "raw", "--blocks", 2)  # whose reading prints a notice
    convert("raw", preexec_fn=lambda: os.closerange(0, 3))
    assert totals(dump, "raw.tpk") == totals(dump, "raw")
    assert "cannot write" in convert("raw", "-o", "-", status=1,
                                     preexec_fn=lambda: os.close(1)).stderr
    assert "cannot read" in dump("-", status=1, preexec_fn=lambda: os.close(0)).stderr


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_closed_pipe_is_quiet(convert, app, output):
    reading, writing = os.pipe()
    os.close(reading)
    assert convert(app, "-o", output, stdout=writing, status=-signal.SIGPIPE).stderr == ""
    os.close(writing)


def test_progress_shows_only_on_a_terminal(convert):
    def feed(pipe):
        for _ in range(2):
            pipe.write(20 * ROWS.encode())
            time.sleep(0.3)

    shown = run_on_terminal([convert.path, "-", "-o", "out"], "stderr", feed)
    assert re.search("\r\033\\[Ktpk-convert: [\\d.]+ .iB, [\\d.]+ .iB/s", shown)
    assert re.search("\r\033\\[Ktpk-convert: out: .* smaller, .* s\n$", shown)


def test_salvage_keeps_whole_instructions_and_true_counts(convert, dump, app):
    kernel = Path(app, "kernel-2.traceg")
    text = kernel.read_text()
    warp = text.rindex("insts = ")
    whole = text[warp:].splitlines(keepends=True)[1:6]
    kernel.write_text(text[:text.index("\n", warp) + 1] + "".join(whole) + "00")
    convert(app, status=1)
    message = convert(app, "--salvage").stderr
    assert "kernel-2.traceg" in message
    assert re.search(r"instruction 5 of warp 1 of block 3,0,0 in kernel 2; dropped", message)
    assert dump("app.tpk", "--kernel", 2, "--format", "text").stdout == \
        text[:warp] + "insts = 5\n" + "".join(whole) + "\n#END_TB\n"


@pytest.mark.parametrize("pack, decoder", [(gzip.compress, lambda: zlib.decompressobj(31)),
                                           (lzma.compress, lzma.LZMADecompressor)])
def test_salvage_reaches_the_last_byte_of_cut_compressed_data(dump, pack, decoder):
    data = pack(ROWS.encode())
    cut = data[:len(data) // 9]
    text = decoder().decompress(cut).decode()
    assert dump("-", "--salvage", "--format", "text", input=cut).stdout == \
        text[:text.rindex("\n") + 1]


def test_compressed_data_is_verified(convert):
    for pack in gzip.compress, lzma.compress, bz2.compress, zstd:
        data = bytearray(pack(ROWS.encode()))
        data[-3 if pack != gzip.compress else -6] ^= 1  # in the closing checksum or footer
        assert "data is damaged" in convert("-", "-o", "out", input=bytes(data), status=1).stderr
    assert os.listdir() == []


def test_salvage_of_a_whole_trace_changes_nothing(convert, app):
    salvaged = convert(app, "--salvage", "-o", "-", binary=True)
    assert salvaged.stdout == convert(app, "-o", "-", binary=True).stdout
    assert "salvaged" not in salvaged.stderr


def test_salvage_of_a_stream_and_of_nothing(convert, dump):
    assert "first 9000 records" in convert("-", "--salvage", "-o", "out", input=ROWS + "r,").stderr
    assert dump("out", "--format", "text").stdout == ROWS
    convert("-", "--salvage", "-o", "none", input=Path("out").read_bytes()[:30], status=1)
    assert os.listdir() == ["out"]


def test_temporary_files_go_where_they_are_told(convert, app):
    absent = {**os.environ, "TMPDIR": "absent"}
    convert(app, "--salvage", env=absent)
    assert "absent" in convert(app, "--salvage", "-o", "-", env=absent, status=1).stderr
    assert "there" in convert(app, "--salvage", "-f", "--tmp-dir", "there", status=1).stderr


@pytest.mark.parametrize("words, complaint", [
    ("-", "-o"), ("app --to xml", "use one of"), ("app --compress xz", "--to accelsim"),
    ("app --to accelsim --compress zip", "xz"), ("", "INPUT is missing"),
    ("app out.tpk", "after -o"), ("app --to proto --best", "only to a .tpk")])
def test_bad_usage(convert, app, words, complaint):
    assert complaint in convert(*words.split(), status=2).stderr
    assert os.listdir() == ["app"]


@pytest.mark.parametrize("case, named", [
    ("bad-cut-mid-line", ["kernel-1.traceg", "44"]),
    ("bad-cut-between-lines", ["kernel-1.traceg", "warp 0", "4 of its 6"]),
    ("bad-register-count", ["kernel-1.traceg", "28"]),
    ("bad-empty-kernel", ["kernel-2.traceg", "empty"]),
    ("bad-missing-kernel", ["kernelslist.g", "kernel-2.traceg"]),
    ("bad-cut-xz", [".xz", "truncated"])])
def test_broken_reference_cases(convert, dump, shared, case, named):
    for result in (convert(shared / "cases" / case, status=1),
                   convert(shared / "cases" / case, "--to", "accelsim", status=1),
                   dump(shared / "cases" / case, "--check", status=1)):
        assert all(part in result.stderr for part in named), result.stderr
    assert os.listdir() == []


def test_reference_addresses_and_immediates(dump, shared):
    lines = dump(shared / "cases/deltas-then-immediate", "--format", "json", "--lanes").stdout
    items = [item for item in map(json.loads, lines.splitlines()) if item.get("addresses")]
    assert [item["immediates"] for item in items] == [[24], [-16], [7]]
    by_lanes = {tuple(item["lanes"]): item["addresses"] for item in items}
    assert by_lanes[4, 5] == ["0x7f4a10000000", "0x7f490ffffffc"]
    assert by_lanes[2, 8, 31] == ["0x7f4a31e00000", "0x7f4a31e00040", "0x7f4a31e00038"]
