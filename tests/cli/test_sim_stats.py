"""The statistics files and the report."""
import json
import os
import re
import resource
from pathlib import Path

import h5py
import numpy
import pandas
import pytest

from sim_traces import (NO_LAUNCH_LATENCY, assert_same_numbers, read_csv, read_hdf5, read_json,
                        read_text, report_data, texts, write_application, write_packets)

FILES = ["out.csv", "out.json", "out.h5", "out.txt"]
EVERY_FORMAT = [word for name in FILES for word in ("--stats", name)]
OUTPUTS = [["--stats", name] for name in FILES] + [
    ["--report", "out.html"], ["--log-accesses", "out.log"], ["--by-pc", "out.csv"]]
HOSTILE_NAMES = ["<script>", "=1+1", "</script><img src=x onerror=document.body.remove()>", "<!--",
                 'a,"b";c', "f<" + "long::name<int>, " * 60 + ">", "größe", "bad\udcff\x1b[2Jbytes"]
SAFE_NAMES = HOSTILE_NAMES[:-1] + ["bad??[2Jbytes"]


@pytest.fixture
def app():
    return write_application("app", ["first", "second", "first"], [7, 2**64 - 2, 7])


@pytest.fixture(params=["gpu", "cpu"])
def trace(request, app):
    if request.param == "cpu":
        return [write_packets("packets.txt"), "--l2cache"]
    return [app, *NO_LAUNCH_LATENCY]


def test_all_formats_give_the_same_numbers(sim, trace):
    sim(*trace, *EVERY_FORMAT, "--stats-interval", 300)
    expected = read_csv("out.csv")
    assert len(expected) > 3 and expected[-1]["simTicks"] > 0
    for got in (read_json("out.json"), read_hdf5("out.h5")):
        assert set(got[0]) == set(expected[0])
        assert_same_numbers(got, expected)
    # As in gem5, a CPU's text leaves out many zeros and ratios of nothing.
    text = [{**{name: value for name, value in row.items() if not value > 0}, **dump}
            for row, dump in zip(expected, read_text("out.txt"), strict=True)]
    assert_same_numbers(text, expected, tolerance=1e-5)


def test_each_format_says_where_it_comes_from(sim, app):
    sim(app, "--gpu", "a100", "-gpgpu_l1_latency", 77, *EVERY_FORMAT)
    facts = {"trace": "app", "configuration": "a100 with 1 option",
             "settings": "gpu=a100 gpgpu_l1_latency=77",
             "version": sim("--version").stdout.split()[-1]}
    document = json.loads(Path("out.json").read_text())
    assert document["options"]["gpgpu_l1_latency"] == "77"
    assert document["statistics"]["gpu.ipc"]["equation"] == "threadInsts / cycles"
    with h5py.File("out.h5") as file:
        assert "\ngpgpu_l1_latency=77\n" in file.attrs["options"][0]
        for name, value in facts.items():
            assert document[name] == file.attrs[name][0] == value
            assert set(pandas.read_csv("out.csv")[name]) == {value}
            assert f" {name}: {value};" in Path("out.txt").read_text()


def test_dumps_come_at_intervals_after_kernels_and_at_the_end(sim, app):
    sim(app, *NO_LAUNCH_LATENCY, "--stats", "out.csv", "--stats-interval", 100)
    rows = pandas.read_csv("out.csv")
    assert rows.cycle.tolist() == rows["gpu.cycles"].tolist() == sorted(rows.cycle)
    assert rows[rows.reason == "interval"].cycle.tolist() == list(
        range(100, rows.cycle.max() + 1, 100))
    kernels = rows[rows.reason == "kernel"]
    assert kernels.kernel.tolist() == [1, 2, 3]
    assert kernels["gpu.l1.accesses"].tolist() == [12, 36, 72]
    assert rows.reason.tolist()[-2:] == ["kernel", "end"]


def test_short_intervals_show_possible_rates(sim, generate):
    generate("-o", "busy", "--blocks", 8, "--length", 100)
    sim("busy", "-gpgpu_n_clusters", 1, *NO_LAUNCH_LATENCY, "--stats", "out.h5",
        "--stats-interval", 10)
    with h5py.File("out.h5") as file:
        issued, cycles = numpy.diff(file["gpu/warpInsts"]), numpy.diff(file["gpu/cycles"])
        assert (numpy.diff(file["gpu/warpCycles"], axis=0) >= 0).all()
    schedulers = 4
    assert issued.max() > 10 and (issued <= schedulers * cycles + 1).all()


def test_dram_bandwidth_stays_under_its_peak_in_a_burst(sim, generate):
    generate("-o", "busy", "--shape", "regular", "--blocks", 320, "--length", 20)
    sim("busy", "--gpu", "v100", "-gpgpu_perf_sim_memcpy", 0, "--stats", "out.csv",
        "--stats-interval", 200, "--stats-reset")
    rows = pandas.read_csv("out.csv").query("`gpu.cycles` == 200")
    assert 0.5 < (rows["gpu.dram.bandwidth"] / rows["gpu.dram.peakBandwidth"]).max() < 1.05


def test_watching_does_not_change_the_result(sim, trace):
    sim(*trace, "--stats", "plain.csv")
    sim(*trace, "--stats", "watched.csv", "--stats-interval", 7, "--report", "out.html",
        "--log-accesses", "out.log")
    assert_same_numbers(read_csv("watched.csv")[-1:], read_csv("plain.csv")[-1:])


def test_reset_dumps_add_up_to_the_last(sim, app):
    sim(app, *NO_LAUNCH_LATENCY, "--stats", "out.csv", "--stats-interval", 100, "--stats-reset")
    rows = pandas.read_csv("out.csv")
    parts, total = rows.iloc[:-1], rows.iloc[-1]
    for name in ("gpu.cycles", "gpu.l2.misses", "gpu.warpCycles::memoryData",
                 "gpu.loadLatency::sum"):
        assert parts[name].sum() == total[name] > 0
    assert rows.finalTick.is_monotonic_increasing
    numpy.testing.assert_allclose(parts["gpu.ipc"], parts["gpu.threadInsts"] / parts["gpu.cycles"])


def test_counters_by_kernel_stream_and_pc(sim, app):
    sim(app, "--by-kernel", "kernels.csv", "--by-stream", "streams.h5", "--by-pc", "pcs.csv")
    kernels = pandas.read_csv("kernels.csv")
    assert kernels["gpu.l1.accesses"].tolist() == [12, 24, 36]
    assert kernels.start.tolist()[1:] == kernels["gpu.cycles"].cumsum().tolist()[:-1]
    with h5py.File("streams.h5") as streams:
        assert streams["stream/stream"][()].tolist() == [7, 2**64 - 2]
        assert streams["gpu/l1/accesses"][:, 0].tolist() == [48, 24]
    pcs = pandas.read_csv("pcs.csv")
    assert pcs.warpCycles.is_monotonic_decreasing
    assert pcs.warpCycles.sum() == kernels.filter(like="gpu.warpCycles::").to_numpy().sum()
    load = pcs.set_index(["kernelName", "pc"]).loc["first", "0x0010"]
    assert (load.opcode, load.executions, load.l1Misses, load.l2Misses) == ("LDG.E.SYS", 4, 16, 16)


def test_hdf5_has_gem5s_layout(sim, app):
    sim(app, "--stats", "out.h5")
    with h5py.File("out.h5") as file:
        shapes = {"finalTick": (), "gpu/ipc": (1,), "gpu/warpCycles": (9,), "gpu/l1/unit": (80, 4),
                  "gpu/loadLatency": (38,), "dump/cycle": ()}
        for name, shape in shapes.items():
            data = file[name]
            assert (data.shape, data.maxshape) == ((4, *shape), (None, *shape))
            assert data.chunks == (10, *shape)
            assert (data.dtype, data.compression, data.compression_opts) == ("f8", "gzip", 1)
            assert data.attrs["description"].shape == (1,)
            assert data.attrs["description"].dtype.kind == "S"
        assert file["gpu/ipc"].attrs["equation"][0] == b"threadInsts / cycles"
        assert file["gpu/cycles"].attrs["unit"][0] == b"Cycle"
        assert len(file["gpu/warpCycles"].attrs["subdescs"]) == 9
        assert texts(file["gpu/l2/outcomes"].attrs["subnames"])[0] == "globalRead"
        assert texts(file["gpu/l2/outcomes"].attrs["y_subnames"])[0] == "hit"
        assert texts(file["dump/kernelName"]) == ["first", "second", "first", ""]
        numpy.testing.assert_array_equal(file["dump/kernel"], [1, 2, 3, numpy.nan])
        latency = file["gpu/loadLatency"][-1]
        assert latency[0] == latency[5:].sum() == 12


@pytest.mark.parametrize("separator", ";&")
def test_hdf5_options(sim, separator):
    query = separator.join(["chunking=3", "desc=False", "formulas=False"])
    sim(write_packets("packets.txt"), "--stats", f"h5://out?{query}", "--stats-interval", 2,
        "--stats", "out.csv")
    with h5py.File("out") as file:
        hits = file["system/l1d/demandHits"]
        assert hits.chunks == (3, 4) and "description" not in hits.attrs
        assert hits[:, 3].tolist() == pandas.read_csv("out.csv")[
            "system.l1d.demandHits::tgen"].tolist()
        assert len(hits) > 300
        assert "system/l1d/ReadReq/hits" in file and "simSeconds" not in file


def test_text_has_gem5s_columns(sim, app):
    sim(app, "--stats", "out.txt", "--stats", "text://bare.txt?desc=False;spaces=False")
    lines = Path("out.txt").read_text().splitlines()
    assert f"{'gpu.kernels':40} {1:12} {'':10} {'':10} # Kernels launched (Count)" in lines
    assert any(re.match(r"gpu.loadLatency::\d+-\d+ +\d+ +[\d.]+% +100.00% # ", line)
               for line in lines)
    assert "gpu.kernels 1" in Path("bare.txt").read_text().splitlines()
    dump = read_text("out.txt")[-1]
    assert dump["gpu.warpCycles::total"] == sum(
        value for name, value in dump.items() if re.match("gpu.warpCycles::(?!total)", name))


def test_the_manuals_scripts_run(sim, app, root):
    sim(app, "--stats", "app.h5", "--stats", "app.csv", "--stats", "app.json", *NO_LAUNCH_LATENCY,
        "--stats-interval", 100)
    scripts = re.findall(r"```python\n(.*?)```", (root / "docs/statistics.md").read_text(), re.S)
    from_hdf5, from_csv, from_json = results = [{}, {}, {}]
    for script, variables in zip(scripts, results, strict=True):
        exec(script, variables)
    assert len(from_hdf5["ipc"]) == len(from_csv["ipc"]) - 1 > 3
    assert from_json["misses"] == 48


def test_hdf5_is_loaded_only_when_asked_for(sim, app):
    for name, loaded in (("out.json", False), ("out.h5", True)):
        log = sim(app, "--stats", name, env={**os.environ, "LD_DEBUG": "files"}).stderr
        assert ("libhdf5" in log) == loaded


@pytest.mark.parametrize("output", OUTPUTS, ids=" ".join)
def test_no_file_is_replaced_without_force(sim, app, output):
    path = Path(output[1])
    path.write_text("precious")
    assert path.name in sim(app, *output, status=1).stderr
    assert path.read_text() == "precious"
    sim(app, *output, "-f")
    assert path.stat().st_size > 100
    assert sorted(os.listdir()) == ["app", path.name]


@pytest.mark.parametrize("output", OUTPUTS, ids=" ".join)
def test_a_failed_write_leaves_nothing(sim, convert, app, output):
    convert(app, "-o", "app.tpk")
    Path(output[1]).write_text("precious")
    result = sim("app.tpk", *output, "-f", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600)))
    assert output[1] in result.stderr and "too large" in result.stderr
    assert Path(output[1]).read_text() == "precious"
    assert sorted(os.listdir()) == ["app", "app.tpk", output[1]]


def test_an_input_is_never_replaced(sim, app):
    before = Path(write_packets("packets.txt")).read_text()
    sim("packets.txt", "--stats", "./packets.txt", "-f", status=1)
    assert Path("packets.txt").read_text() == before
    Path("my.txt").write_text("-gpgpu_l1_latency 30\n")
    sim(app, "-config", "my.txt", "--stats", "my.txt", "-f", status=1)
    assert Path("my.txt").read_text() == "-gpgpu_l1_latency 30\n"


def test_a_bad_trace_leaves_no_statistics(sim):
    Path("packets.txt").write_text(Path(write_packets("packets.txt", 5000)).read_text() + "r,x\n")
    sim("packets.txt", *EVERY_FORMAT, "--report", "out.html", "--stats-interval", 1000, status=1)
    assert os.listdir() == ["packets.txt"]


def test_names_stay_text(sim):
    app = write_application("=app", HOSTILE_NAMES)
    screen = sim(app, *EVERY_FORMAT, "--report", "out.html", "--by-pc", "pcs.csv").stdout
    assert "\x1b" not in screen + sim("-trace", app).stdout and "=1+1" in screen
    guarded = ["'=1+1" if name == "=1+1" else name for name in SAFE_NAMES]
    table = pandas.read_csv("out.csv")
    assert table.kernelName.tolist()[:-1] == guarded and set(table.trace) == {"'=app"}
    assert set(pandas.read_csv("pcs.csv").kernelName) == set(guarded)
    dumps = json.loads(Path("out.json").read_text())["dumps"]
    assert [dump["kernelName"] for dump in dumps[:-1]] == SAFE_NAMES
    with h5py.File("out.h5") as file:
        assert texts(file["dump/kernelName"])[:-1] == SAFE_NAMES
    assert len(read_text("out.txt")) == len(SAFE_NAMES) + 1
    assert report_data("out.html")["names"] == SAFE_NAMES
    page = Path("out.html").read_text()
    assert page.count("<script") == page.count("</script") == 2
    assert "<img" not in page and "<!--" not in page


def test_report_is_self_contained_and_agrees_with_the_files(sim, trace):
    sim(*trace, "--report", "out.html", "--stats", "out.csv")
    assert not re.search(r"https?:|\bsrc=|\bhref=|@import|url\(", Path("out.html").read_text())
    data, total = report_data("out.html"), read_csv("out.csv")[-1]
    samples = data["samples"]
    assert [sample[0] for sample in samples] == [0] + [sample[1] for sample in samples[:-1]]
    assert len(samples) > 10 and samples[-1][1] == data["total"][0] == total["simCycles"]
    reads = [metric["label"] for metric in data["metrics"]].index("DRAM reads")
    assert sum(sample[2 + reads] for sample in samples) == data["total"][reads] > 0
    assert all(terms[0]["value"] == sum(term["value"] for term in terms[1:])
               for terms in data["sums"])
    assert all(metric.get("description") for metric in data["metrics"])
