"""What tpk-sim prints, and how it takes its options and inputs."""
import gzip
import io
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pandas
import pytest

from sim_traces import NO_LAUNCH_LATENCY, report_data, write_application, write_packets

WIDE_STREAM = 2**64 - 2


@pytest.fixture
def app():
    return write_application("app", ["first", "second", "first"], [7, WIDE_STREAM, 7])


def values(output, name):
    return list(map(float, re.findall(rf"^\s*{re.escape(name)}\s+= ([\d.]+)", output, re.M)))


def table(output, heading):
    """The rows, split at wide gaps, of the table whose first line has `heading`."""
    block = next(part for part in output.split("\n\n") if heading in part.splitlines()[0])
    return [re.split(r"\s{2,}", line.strip()) for line in block.splitlines()]


def whole(text):
    return int(text.replace(",", ""))


def test_tables_by_kernel_stream_and_pc(sim, app):
    output = sim(app).stdout
    assert output.startswith("app on v100\n")
    timing = table(output, "Occupancy")
    assert [row[0] for row in timing] == ["Kernel", "1", "2", "3", "Total"]
    assert [row[3] for row in timing[1:]] == ["5", "10", "15", "30"]
    assert [row[-1] for row in timing[1:4]] == ["first", "second", "first"]
    assert sum(whole(row[1]) for row in timing[1:4]) == whole(timing[4][1])
    assert table(output, "L1 accesses")[1] == ["1", "12", "8", "12", "8", "8", "0"]
    assert [(row[0], row[3]) for row in table(output, "Stream")[1:]] == [
        ("7", "20"), (str(WIDE_STREAM), "10")]
    assert "72 L2 accesses = 48 L1 read misses + 24 writes passed through + 0 accesses" in output

    stalls = table(output, "Where the warp cycles went")[2:]
    assert sum(whole(row[1]) for row in stalls[:-1]) == whole(stalls[-1][1]) > 0
    costliest = table(output, "Costliest instructions")[2:]
    assert sum(whole(row[1]) for row in costliest) == whole(stalls[-1][1])
    assert costliest[0][7].startswith("LDG") and costliest[0][8] == "first"
    assert len(table(sim(app, "--top", 2).stdout, "Costliest instructions")) == 4
    assert "Costliest" not in sim(app, "--top", 0).stdout


def test_long_names_get_short_labels_that_differ(sim):
    names = ["_ZN2at6reduceIfEEvv", "void at::reduce<int>(int*)", "_ZN2at6reduceIfEEvv", "é" * 200,
             "é" * 201]
    output = sim(write_application("app", names), "--report", "out.html").stdout
    labels = ["reduce", "reduce #2", "reduce", "é" * 18 + "...", "é" * 18 + "... #2"]
    assert [row[-1] for row in table(output, "Occupancy")[1:-1]] == labels
    assert report_data("out.html")["labels"] == list(dict.fromkeys(labels))


def test_a_listing_is_in_pc_order(sim, app):
    rows = table(sim(app, "--listing", 1, "--top", 0).stdout, "Listing of first")[2:]
    assert [row[6] for row in rows] == ["0x0000", "0x0010", "0x0020", "0x0030", "0x0040"]
    assert rows[2][7:] == ["FFMA", "R6, R4, R5"]


@pytest.mark.parametrize("gpu", ["v100", "rtx2060", "rtx3070", "a100", "h100"])
def test_counters_add_up_for_each_kernel(sim, generate, gpu):
    generate("-o", "app.tpk", "--to", "tpk", "--kernels", 4, "--blocks", 8, "--length", 100)
    sim("app.tpk", "--gpu", gpu, "--by-kernel", "out.csv")
    rows = pandas.read_csv("out.csv").rename(columns=lambda name: re.sub(r"\W+", "_", name[4:]))
    assert rows.eval("l1_readMisses > 0 and l1_writesThrough > 0 and dram_reads > 0").any()
    for equation in ("l1_accesses == l1_hits + l1_pendingHits + l1_misses",
                     "l2_accesses == l2_hits + l2_pendingHits + l2_misses",
                     "l2_accesses == l1_readMisses + l1_writesThrough + l1_skipped",
                     "dram_reads == l2_readMisses", "dram_transfers == dram_reads + dram_writes",
                     "warpCycles_issued == warpInsts"):
        assert rows.eval(equation).all(), equation


def test_accelsim_format_has_running_totals_and_kernels_own_figures(sim, app):
    output = sim(app, "--format", "accelsim").stdout
    assert re.findall(r"^kernel_name = (.*) $", output, re.M) == ["first", "second", "first"]
    assert re.match(r"Accel-Sim.*\[build tracepack-[\d.]+\]\napp on v100\n", output)
    assert output.endswith("GPGPU-Sim: *** exit detected ***\n")
    for name, expected in {
        "kernel_launch_uid": [1, 2, 3],
        "gpu_sim_insn": [160, 320, 480],
        "gpu_tot_sim_insn": [160, 480, 960],
        "gpgpu_n_tot_w_icount": [5, 15, 30],
        "L1D_total_cache_accesses": [12, 36, 72],
        "L1D_total_cache_misses": [8, 24, 48],
        "L2_total_cache_accesses": [12, 36, 72],
        "L2_total_cache_miss_rate": [0.6667] * 3,
        "Total_core_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]": [8, 24, 48],
        "Total_core_cache_stats_breakdown[GLOBAL_ACC_R][MSHR_HIT]": [0, 0, 0],
        "L2_cache_stats_breakdown[GLOBAL_ACC_W][HIT]": [4, 12, 24],
        "total dram reads": [8, 24, 48],
        "total dram writes": [0, 0, 0],
        "gpgpu_n_shmem_bkconflict": [0, 0, 0],
    }.items():
        assert values(output, name) == expected, name
    cycles = values(output, "gpu_sim_cycle")
    assert values(output, "gpu_tot_sim_cycle")[-1] == sum(cycles)
    assert values(output, "gpu_ipc")[1] == pytest.approx(320 / cycles[1], abs=1e-4)
    assert values(output, "L2_BW")[1] == pytest.approx(24 * 32 * 1.38 / cycles[1], abs=1e-4)
    for line in (r"gpu_occupancy = [\d.]+% ", r"gpgpu_simulation_time = .* \(\d+ sec\)",
                 r"gpgpu_simulation_rate = \d+ \(inst/sec\)", r"gpgpu_silicon_slowdown = \d+x"):
        assert len(re.findall(f"^{line}$", output, re.M)) == 3
    for unit, count in (("L1D_cache_core", 80), ("L2_cache_bank", 64)):
        accesses = re.findall(rf"{unit}\[\d+\]: Access = (\d+)", output)
        assert [sum(map(int, accesses[count * i:][:count])) for i in range(3)] == [12, 36, 72]


def test_accelsims_own_call_and_the_order_of_settings(sim, app):
    Path("slow.config").write_text("-gpgpu_kernel_launch_latency 9000\n")
    base = values(sim("-trace", app / "kernelslist.g", *NO_LAUNCH_LATENCY).stdout, "gpu_sim_cycle")
    overridden = sim("-trace", app, "-config", "slow.config", *NO_LAUNCH_LATENCY).stdout
    assert values(overridden, "gpu_sim_cycle") == base
    slow = sim("-trace", app, *NO_LAUNCH_LATENCY, "-config", "slow.config").stdout
    assert values(slow, "gpu_sim_cycle")[0] == pytest.approx(base[0] + 9000, abs=200)
    assert "Occupancy" in sim("-trace", app, "--format", "pretty").stdout


def test_what_accelsims_job_scripts_need(sim, convert, app):
    assert re.search(rb"accelsim-commit-tracepack-[\w.+-]+\0", Path(sim.path).read_bytes())
    os.mkdir("tr[a]ces")
    convert(app, "-o", "tr[a]ces/app.tpk")
    call = ["-trace", "./tr[a]ces/kernelslist.g", "-gpgpu_fork", 1, "--ignore-unknown-options"]
    result = sim(*call)
    assert result.stderr == "" and "\nTracepack: ignored 1 unknown option" in result.stdout
    assert result.stdout.endswith("*** exit detected ***\n")
    assert values(result.stdout, "gpu_sim_insn") == [160, 320, 480]
    convert(app, "-o", "tr[a]ces/other.tpk")
    assert "2 .tpk files" in sim(*call, status=1).stderr


def test_a_limit_marks_the_statistics_as_partial(sim, app):
    output = sim("-trace", app, "-gpgpu_max_cycle", 100).stdout
    assert values(output, "gpu_tot_sim_cycle") == [100]
    assert "partial" in output and "break due to reaching the maximum cycles" in output
    assert "-gpgpu_max_cycle" in sim(app, "-gpgpu_max_cycle", 100).stdout.splitlines()[-1]


def test_printed_configuration_reads_back(sim, app):
    printed = sim("--print-config", "--gpu", "a100", "-gpgpu_l1_latency", 77).stdout
    assert re.search(r"^-gpgpu_l1_latency 77\s+# ", printed, re.M)
    Path("all.config").write_text(printed)
    direct = sim("-trace", app, "--gpu", "a100", "-gpgpu_l1_latency", 77).stdout
    assert values(sim("-trace", app, "-config", "all.config").stdout, "gpu_sim_cycle") == values(
        direct, "gpu_sim_cycle")
    assert sim(app, "--print-config").stdout.startswith("# v100\n")
    assert re.search(r"^--l1d-size 16", sim("--print-config", "--l1d_size=16kB").stdout, re.M)


def test_access_log_agrees_with_the_counters(sim, app):
    sim(app, "--log-accesses", "log.csv.gz")
    log = pandas.read_csv(gzip.open("log.csv.gz"))
    assert list(log) == "cycle level unit sm warp kernel pc address type outcome size cause".split()
    assert log.cycle.is_monotonic_increasing
    caches = log[log.level != "DRAM"]
    assert caches.groupby(["kernel", "level"]).size().tolist() == [12, 12, 24, 24, 36, 36]
    first = log[(log.kernel == 1) & (log.level == "L1")]
    assert first.outcome.value_counts().to_dict() == {"sector_miss": 6, "hit": 4, "miss": 2}
    assert set(first[first.type == "write"].pc) == {"0x0030"}
    assert {int(text, 16) for text in first.address} == set(
        range(0x7f4a10000000, 0x7f4a10000100, 32))


def test_data_on_standard_output_replaces_the_tables(sim, app):
    assert len(pandas.read_csv(io.StringIO(sim(app, "--stats", "-").stdout))) == 4
    assert sim(app, "--log-accesses", "-").stdout.startswith("cycle,level")


def test_every_kind_of_input(sim, convert, app):
    convert(app, "-o", "app.tpk")
    expected = sim(app).stdout.split("\n", 1)[1]
    assert sim("-", input=Path("app.tpk").read_bytes()).stdout.split("\n", 1)[1] == expected
    selected = table(sim(app, "--kernel", 2).stdout, "IPC")
    assert [row[0] for row in selected] == ["Kernel", "2", "Total"]
    Path("threads.csv").write_text(
        "".join(f"R,{4096 + 4 * i:#x},4,{i},0,0,{i},0x10\n" for i in range(32)))
    for overlaps in 0, 1:
        result = sim("-trace", "threads.csv", "-gpgpu_concurrent_kernel_sm", overlaps)
        assert values(result.stdout, "L1D_total_cache_accesses") == [4]
    assert table(sim(write_packets("packets.txt")).stdout, "Joined a fetch")[1][:2] == ["L1D",
                                                                                        "200"]


@pytest.mark.parametrize("arguments, complaint", [
    ([], "INPUT is missing"),
    (["app", "-trace", "app"], "one input"),
    (["app", "-gpgpu_l1_latency"], "needs a value"),
    (["app", "--l1d-size"], "needs a value"),
    (["app", "--nonsense"], "unknown option"),
    (["app", "--rob-sise", "8"], "did you mean --rob-size?"),
    (["app", "--gpgpu_l1_latency", "8"], "one dash"),
    (["app", "--stats", "out.xml"], ".json, .csv, .h5 or .txt"),
    (["app", "--stats", "h5://out.h5?chunking=0"], "chunking must be"),
    (["app", "--stats", "h5://out.h5?desc=maybe"], "True or False"),
    (["app", "--stats", "h5://out.h5?colour=1"], "unknown option 'colour'"),
    (["app", "--stats", "out.h5", "--stats", "h5://out.h5"], "two outputs"),
    (["app", "--stats", "out.h5", "--report", "./out.h5"], "two outputs"),
    (["app", "--stats-interval", "10"], "needs --stats"),
    (["app", "--stats", "out.csv", "--stats-interval", "0"], "above 0"),
    (["app", "--shard", "1/2"], "needs --sweep"),
    (["app", "--sweep", "gpu=v100", "--shard", "0/2"], "from 1 to N"),
    (["app", "--sweep", "gpu=v100", "--shard", "3/2"], "from 1 to N"),
    (["app", "--sweep", "gpu"], "OPTION=VALUE"),
    (["app", "--sweep", "gpu=v100", "--log-accesses", "out"], "single run"),
    (["packets.txt", "--format", "accelsim"], "is a CPU trace"),
    (["packets.txt", "--by-kernel", "out.csv"], "is a CPU trace"),
], ids=str)
def test_bad_usage(sim, app, arguments, complaint):
    write_packets("packets.txt")
    result = sim(*arguments, status=2)
    assert complaint in result.stderr and result.stdout == ""
    assert sorted(os.listdir()) == ["app", "packets.txt"]


def test_the_manual_lists_the_current_counters(sim, root):
    assert (root / "docs/counters.md").read_text() == sim("--print-counters").stdout, (
        "run: build/cmd/tpk-sim --print-counters > docs/counters.md")


def interrupt_long_run(sim, generate, number, awaited, *arguments):
    """Sends the signal once the progress line matches `awaited`, and returns the output."""
    generate("-o", "long.tpk", "--to", "tpk", "--kernels", 2, "--size", "1M")
    terminal, errors = pty.openpty()
    process = subprocess.Popen([sim.path, "long.tpk", *arguments], stdout=subprocess.PIPE,
                               stderr=errors, text=True, env={**os.environ, "TERM": "xterm"},
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.close(errors)
    seen = b""
    while not re.search(awaited, seen):
        seen += os.read(terminal, 4096)
    process.send_signal(number)
    output = process.communicate(timeout=300)[0]
    os.close(terminal)
    assert process.returncode == -number
    return output


def test_an_interrupted_sweep_keeps_its_finished_points(sim, generate):
    options = [f"--sweep={name}={value}" for name in ("gpgpu_l1_latency", "gpgpu_smem_latency")
               for value in range(20, 70)]
    output = interrupt_long_run(sim, generate, signal.SIGINT, rb"[1-9]\d* of 2500 points", *options,
                                "--stats", "out.csv")
    rows = pandas.read_csv("out.csv", usecols=["error", "partial", "gpu.cycles"])
    assert rows["gpu.cycles"].isna().tolist() == (rows.error == "interrupted").tolist()
    assert rows["gpu.cycles"][0] > 0 and rows.partial.tolist()[::2499] == [0, 1]
    assert output.count(" interrupted\n") == rows.partial.sum()
    assert output.endswith("These statistics are partial. The sweep was interrupted.\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_an_interrupted_run_gives_its_statistics_so_far(sim, generate, number):
    output = interrupt_long_run(
        sim, generate, number, rb"tpk-sim: kernel 1, cycle [\d,]+", "-gpgpu_kernel_launch_latency",
        "100000000", "--stats", "out.h5", "--stats", "out.csv", "--stats-interval", "100",
        "--report", "out.html")
    assert output.endswith("These statistics are partial. The run was interrupted.\n")
    rows = pandas.read_csv("out.csv", usecols=["reason", "cycle", "partial"], low_memory=False)
    assert rows.reason.tolist()[-2:] == ["kernel", "end"]
    assert rows.partial.tolist()[-3:] == [0, 1, 1]
    assert rows.cycle.is_monotonic_increasing
    assert whole(table(output, "IPC")[-1][1]) == rows.cycle.iloc[-1]
    with h5py.File("out.h5") as file:
        assert file["gpu/cycles"][()].tolist() == rows.cycle.tolist()
        assert "interrupted" in file.attrs["partial"][0]
    assert "interrupted" in report_data("out.html")["partial"]
