"""Every path that uses threads gives what one thread gives. CI repeats this file under TSan."""
import lzma
from pathlib import Path

import pytest

SHAPES = {
    "large kernels": ["--kernels", 2, "--size", "12M"],
    "many kernels": ["--kernels", 200, "--blocks", 1, "--warps", 2],
    "long warps": ["--blocks", 2, "--warps", 2, "--length", "40K", "--shape", "irregular"],
    "raw": ["--to", "raw", "--kernels", 2, "--size", "6M"],
}


def content(path):
    path = Path(path)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file.read_bytes() for file in files]


def assert_same_conversion(convert, source, *options):
    for threads in (1, 4):
        convert(source, "-o", f"out{threads}", "-j", threads, *options)
    assert content("out1") == content("out4")


@pytest.mark.parametrize("shape", SHAPES)
def test_packing_and_printing(generate, convert, dump, shape):
    generate("-o", "app", *SHAPES[shape])
    assert_same_conversion(convert, "app")
    for options in (["--format", "text"], ["--check", "--format", "json"]):
        assert dump("out1", "-j", 1, *options).stdout == dump("out1", "-j", 4, *options).stdout


def test_grouping_in_several_runs(generate, convert):
    generate("-o", "app", "--to", "raw", "--size", "36M")
    assert_same_conversion(convert, "app", "--memory", "128M")


def test_packing_compressed_kernels(generate, convert):
    generate("-o", "app", "--kernels", 6, "--size", "3M")
    for kernel in Path("app").glob("*.traceg"):
        Path(f"{kernel}.xz").write_bytes(lzma.compress(kernel.read_bytes(), preset=0))
        kernel.unlink()
    listing = Path("app/kernelslist.g")
    listing.write_text(listing.read_text().replace(".traceg", ".traceg.xz"))
    assert_same_conversion(convert, "app")


@pytest.mark.parametrize("options", [["--best"], ["--to", "accelsim"], ["--to", "tracez"],
                                     ["--to", "accelsim", "--compress", "xz"], ["--to", "proto"]],
                         ids=" ".join)
def test_writing(generate, convert, options):
    generate("-o", "app.tpk", "--to", "tpk", "--kernels", 4, "--size", "3M")
    assert_same_conversion(convert, "app.tpk", *options)


def test_an_error_stops_every_thread(generate, convert):
    generate("-o", "app", "--kernels", 4, "--size", "12M")
    kernel = Path("app/kernel-2.traceg")
    kernel.write_bytes(kernel.read_bytes()[:-1000])
    messages = [convert("app", "-o", "out", "-j", n, status=1).stderr for n in (1, 4)]
    assert messages[0] == messages[1]
    assert not Path("out").exists()


def test_simulating(generate, sim):
    generate("-o", "app", "--kernels", 3, "--size", "2M")
    outputs = [sim("app", "--gpu", "v100", "--format", "accelsim", "-j", n).stdout for n in (1, 4)]
    cycles = [[line for line in text.splitlines() if line.startswith("gpu_sim_cycle")]
              for text in outputs]
    assert len(cycles[0]) == 3
    assert cycles[0] == cycles[1]


def test_sweeping(generate, sim):
    generate("-o", "app", "--kernels", 2, "--size", "200K")
    sweep = [f"--sweep=gpgpu_l1_latency={latency}" for latency in range(20, 26)]
    for threads in (1, 4):
        sim("app", "--gpu", "h100", *sweep, "--stats", f"out{threads}.csv", "-j", threads)
    assert content("out1.csv") == content("out4.csv")
