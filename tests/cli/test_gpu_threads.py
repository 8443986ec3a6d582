"""-j never changes a bit of what the GPU model gives."""
import re
from pathlib import Path

import pytest

FILES = {"--stats": "stats.txt", "--by-pc": "pcs.csv", "--log-accesses": "log.csv",
         "--timeline": "timeline.json", "--by-kernel": "kernels.csv"}
SMALL = ["-gpgpu_n_clusters", 12, "-gpgpu_n_mem", 8]


@pytest.fixture(scope="module")
def trace(generate, tmp_path_factory):
    """Its kernels have enough warps for several lanes."""
    path = tmp_path_factory.mktemp("threads") / "trace.tpk"
    generate("-o", path, "--to", "tpk", "--kernels", 3, "--blocks", 100, "--length", 25,
             "--seed", 3)
    return path


def check_threads(sim, trace, options):
    def outputs(threads):
        result = sim(trace, *options, *SMALL, f"-fj{threads}",
                     *(word for pair in FILES.items() for word in pair))
        texts = [result.stdout, *(Path(name).read_text() for name in FILES.values())]
        return [re.sub(r"(?m)^host.*", "", text) for text in texts]

    alone = outputs(1)
    for threads in (2, 5):
        assert [ours == theirs for ours, theirs in zip(outputs(threads), alone)] == [True] * 6


@pytest.mark.parametrize("options", [
    ["--gpu", "h100-pcie"],
    ["--gpu", "accelsim-v100", "-gpgpu_kernel_launch_latency", 0],
    ["--gpu", "accelsim-v100", "-gpgpu_shader_cta", 2],
    ["--gpu", "a100", "--l1d-prefetcher", "stride", "--l2-prefetcher", "next-line",
     "--l2-replacement", "ship", "--l2-size", "64KiB", "--scheduler", "two-level"],
    ["--gpu", "rtx3070", "-gpgpu_max_cycle", 9000, "--l1d-replacement", "random"],
], ids=["real", "accelsim", "many waves", "policies", "cut short"])
def test_every_output_is_the_same(sim, trace, options):
    check_threads(sim, trace, options)


@pytest.mark.parametrize("gpu", ["a100", "accelsim-v100"])
def test_kernels_that_overlap_keep_their_own_counts(sim, generate, gpu):
    generate("-o", "app", "--kernels", 5, "--blocks", 30, "--length", 25, "--seed", 5)
    for path, stream in zip(sorted(Path("app").glob("kernel-*")), [1, 2, 1, 3, 2]):
        path.write_text(re.sub(r"(stream id =) \d+", rf"\1 {stream}", path.read_text()))
    check_threads(sim, "app", ["--gpu", gpu, "-gpgpu_concurrent_kernel_sm", 1,
                               "--l2-size", "64KiB", "--l2-prefetcher", "next-line"])
