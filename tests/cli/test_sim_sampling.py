"""Simulating part of an application: --measure and --sample, and what results say they lack."""
import json
from pathlib import Path

import h5py
import pandas
import pytest

from sim_traces import BLOCK, KERNEL, NO_LAUNCH_LATENCY, report_data

ESTIMATED, MARGIN = "sample.estimatedKernels", "sample.cyclesMargin"


def write_launches(places):
    """A launch for each pair of a name and the page that it reads."""
    Path("app").mkdir()
    for number, (name, page) in enumerate(places, 1):
        first = 0x7f4a10000000 + int(4096 * page)
        Path(f"app/kernel-{number}.traceg").write_text(
            KERNEL.format(name=name, number=number, blocks=1, stream=0)
            + BLOCK.format(block=0, first=first, second=first + 128))
    Path("app/kernelslist.g").write_text(
        "".join(f"kernel-{number + 1}.traceg\n" for number in range(len(places))))


@pytest.fixture
def run(sim):
    def simulate(*options):
        result = sim("app", *NO_LAUNCH_LATENCY, *options, "--stats", "out.csv", "--by-kernel",
                     "kernels.csv", "-f")
        return (pandas.read_csv("out.csv").iloc[-1],
                pandas.read_csv("kernels.csv").set_index("kernel"), result)
    return simulate


def test_a_measured_kernel_takes_as_long_as_in_place(run):
    write_launches([("a", 0), ("b", 1), ("c", 2), ("a", 0), ("d", 3)])
    in_place = run()[1].simCycles[4]
    total, kernels, result = run("--measure", 4)
    assert kernels.index.tolist() == [4] and total["gpu.l2.misses"] == 0
    assert total.simCycles == pytest.approx(in_place, rel=0.02)
    assert "only 1 of 5 kernels" in total.notices and "only 1 of 5" in result.stdout
    assert run("--measure", 4, "--warmup", 3)[0].simCycles == total.simCycles
    cold, _, result = run("--kernel", 4)
    assert "cold" in result.stderr and "cold" in cold.notices
    assert run("--measure", 4, "--warmup", 2)[0].simCycles == cold.simCycles > 1.2 * in_place


def test_warming_leaves_rows_of_dram_open(run):
    write_launches([("a", 0), ("b", 0.25)])
    options = ["--gpu", "accelsim-v100", "-gpgpu_n_mem", 1]
    in_place = run(*options)[1].loc[2]
    measured = run(*options, "--measure", 2)[1].loc[2]
    assert measured["gpu.dram.rowHitRate"] == in_place["gpu.dram.rowHitRate"] == 1
    assert measured.simCycles == in_place.simCycles


def test_repeated_launches_are_estimated(run, sim):
    write_launches([("a", 0), ("b", 1)] * 100)
    whole = run()[0]
    total, kernels, result = run("--sample", "auto", "--by-pc", "pcs.csv", "--report", "out.html")
    assert total.simCycles == pytest.approx(whole.simCycles, rel=0.01)
    assert total.simOps == whole.simOps == pandas.read_csv("pcs.csv").executions.sum()
    assert total.finalTick == total.simTicks and total[MARGIN] < 0.02 * total.simCycles
    assert len(kernels) == 200 and kernels.simCycles.sum() == pytest.approx(total.simCycles)
    assert total[ESTIMATED] == kernels[ESTIMATED].sum() > 180
    assert kernels.start.is_monotonic_increasing
    for text in (total.notices, result.stdout, " ".join(report_data("out.html")["notices"]),
                 sim("-trace", "app", "--sample", "auto").stdout):
        assert "estimated: from" in text and "95% confidence interval" in text


def test_launches_that_disagree_get_more_samples(run):
    """Every third launch has new data, but only in its second block, which no group tells of."""
    write_launches([("a", 0)] * 200)
    for number in range(1, 201):
        path, first = Path(f"app/kernel-{number}.traceg"), 2**32 + 4096 * number * (number % 3 == 0)
        path.write_text(path.read_text().replace("(1,1,1)", "(2,1,1)")
                        + BLOCK.format(block=1, first=first, second=first + 128))
    whole, total = run()[0], run("--sample", "auto")[0]
    assert total[ESTIMATED] < 170
    assert abs(total.simCycles - whole.simCycles) <= total[MARGIN] + 0.01 * whole.simCycles


def test_launches_on_new_data_are_a_group_of_their_own(run):
    write_launches([("a", number if 70 < number < 150 else 0) for number in range(200)])
    whole, total = run()[0], run("--sample", "auto")[0]
    assert total[ESTIMATED] > 120 and total.simCycles == pytest.approx(whole.simCycles, rel=0.02)


@pytest.mark.parametrize("text", [
    "My sample\nname,kernel id,weight\nthe first, 2, 1.5\nanother,3,10\n",
    "2 1.5\n3 10\n", "\ufeffkernel,weight\r\n002,1.5\r\n\r\n3,10",
    'Weight;Id\n1.5;"2"\n1e1;3 # b\n'])
def test_listed_kernels_count_by_their_weights(run, text):
    write_launches([("a", 0), ("a", 0), ("b", 1), ("c", 2)])
    own = run("--measure", "2-3")[1].simCycles
    Path("weights").write_text(text)
    total, kernels, _ = run("--sample", "weights")
    assert kernels.simCycles.to_dict() == {2: 1.5 * own[2], 3: 10 * own[3]}
    assert total.simCycles == kernels.simCycles.sum() and total["gpu.kernels"] == 11.5


@pytest.mark.parametrize("text, complaint", [
    ("1\n", "weights:1: a line must"), ("1;2,5\n", "weights:1: a line must"),
    ("1 1\n1 2\n", "weights:2: kernel 1 is listed twice"), ("1 0\n", "above 0"),
    ("1 nan\n", "above 0"), ("1 1\nx 2\n", "not a kernel's id"), ("9 1\n", "no kernel 9"),
    ("", "lists no kernel")])
def test_bad_weights(sim, text, complaint):
    write_launches([("a", 0)])
    Path("weights").write_text(text)
    assert complaint in sim("app", "--sample", "weights", status=1).stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["--measure", 7], "names no kernel"), (["--measure", "x"], "must be ids"),
    (["--measure", 1, "--sample", "auto"], "exclude"), (["--warmup", 1], "needs --functional"),
    (["--measure", 1, "--functional"], "timed GPU"),
    (["--sample", "auto", "--log-accesses", "-"], "leaves kernels out")], ids=str)
def test_bad_usage(sim, arguments, complaint):
    write_launches([("a", 0)])
    result = sim("app", *arguments, status=None)
    assert complaint in result.stderr and result.returncode in (1, 2)


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize("kind", ["absent", "salvage", "selection"])
def test_every_result_says_what_its_trace_lacks(sim, convert, kind, converted):
    write_launches([("a", 0), ("b", 1)])
    last = Path("app/kernel-2.traceg")
    text = last.read_text()
    last.write_text({"absent": text.replace("(1,1,1)", "(4,1,1)"), "salvage": text[:-40]}.get(kind,
                                                                                              text))
    trace = ["app", *{"salvage": ["--salvage"], "selection": ["--kernel", 1]}.get(kind, [])]
    if converted:
        convert(*trace, "-o", "app.tpk")
        trace = ["app.tpk"]
    shown = sim(*trace, "--stats", "a.json", "--stats", "a.h5", "--stats", "a.txt", "--by-kernel",
                "a.csv", "--report", "a.html", "--timeline", "time.json").stdout
    sim(*trace, "--sweep=gpu=a100", "--stats", "sweep.csv")
    with h5py.File("a.h5") as file:
        said = [list(file.attrs["notices"]), json.loads(Path("a.json").read_text())["notices"],
                report_data("a.html")["notices"], pandas.read_csv("a.csv").notices.iloc[-1],
                pandas.read_csv("sweep.csv").notices[0], Path("a.txt").read_text(), shown,
                Path("time.json").read_text(), sim("-trace", *trace).stdout]
    assert [f"{kind}: " in str(text) for text in said] == [True] * len(said)
