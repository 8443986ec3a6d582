"""-j never changes a bit of what the GPU model gives."""
import re
from pathlib import Path

import pytest

FILES = {"--stats": "stats.txt", "--by-pc": "pcs.csv", "--log-accesses": "log.csv",
         "--timeline": "timeline.json"}
SMALL = ["-gpgpu_n_clusters", 12, "-gpgpu_n_mem", 8]


@pytest.fixture(scope="module")
def trace(generate, tmp_path_factory):
    """Its kernels have enough warps for several lanes."""
    path = tmp_path_factory.mktemp("threads") / "trace.tpk"
    generate("-o", path, "--to", "tpk", "--kernels", 3, "--blocks", 100, "--length", 25,
             "--seed", 3)
    return path


@pytest.mark.parametrize("options", [
    ["--gpu", "h100-pcie"],
    ["--gpu", "accelsim-v100", "-gpgpu_kernel_launch_latency", 0],
    ["--gpu", "accelsim-v100", "-gpgpu_shader_cta", 2],
    ["--gpu", "a100", "--l1d-prefetcher", "stride", "--l2-prefetcher", "next-line",
     "--l2-replacement", "ship", "--l2-size", "64KiB", "--scheduler", "two-level"],
    ["--gpu", "rtx3070", "-gpgpu_max_cycle", 9000, "--l1d-replacement", "random"],
], ids=["real", "accelsim", "many waves", "policies", "cut short"])
def test_every_output_is_the_same(sim, trace, options):
    def outputs(threads):
        result = sim(trace, *options, *SMALL, "-j", threads, "-f",
                     *(word for pair in FILES.items() for word in pair))
        texts = [result.stdout, *(Path(name).read_text() for name in FILES.values())]
        return [re.sub(r"(?m)^host.*", "", text) for text in texts]

    alone = outputs(1)
    for threads in (2, 5):
        assert [ours == theirs for ours, theirs in zip(outputs(threads), alone)] == [True] * 5
