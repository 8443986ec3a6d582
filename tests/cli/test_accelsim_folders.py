"""Lists, folders and archives in; folders and slices out."""
import bz2
import gzip
import io
import lzma
import os
import tarfile
from pathlib import Path

import pytest
from accelsim_traces import H5, Kernel, application, read_files, stored_frame, write_files
from plain_stream import stream

APPLICATION = application(length=10)


@pytest.fixture
def exported(convert, tmp_path_factory):
    def export(source, *options, **keywords):
        folder = tmp_path_factory.mktemp("export")
        convert(source, "--to", "accelsim", "-o", folder, *options, **keywords)
        return read_files(folder)
    return export


def archive(files, prefix=""):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in files.items():
            content = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(prefix + name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue()


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def test_folder_and_list_give_the_same(convert, exported):
    folder = write_files("my traces", {**APPLICATION, "stats.csv": "", "kernelslist.g.orig": "x"})
    assert exported(folder) == exported(folder / "kernelslist.g") == APPLICATION
    assert "not packed: kernelslist.g.orig, stats.csv" in convert(folder, "-o", "a.tpk").stderr


def test_other_lines_of_a_list_are_kept(exported):
    lines = ("# warm-up\nMemcpyHtoD,0x0000000000000010,4,data 1.bin\nkernel-1.traceg\n"
             "MemcpyDtoH,0x00007f4a10000000,64\nkernel-1.traceg\n")
    files = {"kernelslist.g": lines, "kernel-1.traceg": APPLICATION["kernel-1.traceg"]}
    assert exported(write_files("in", files)) == files


def test_edited_list(exported):
    lines = APPLICATION["kernelslist.g"].replace("7f4a", "7F4A").replace(",", " , ")
    edited = "\ufeff\r\n" + lines.replace("\n", " \r\n\r\n").rstrip()
    assert exported(write_files("in", {**APPLICATION, "kernelslist.g": edited})) == APPLICATION


@pytest.mark.parametrize("threads", [1, 3])
def test_files_packed_or_unpacked_since_the_list_was_written(exported, threads):
    files = application(5, length=10)
    packed = {"kernelslist.g": files["kernelslist.g"].replace("1.traceg", "1.traceg.xz"),
              "kernel-1.traceg": files["kernel-1.traceg"]}
    for n, suffix, pack in ((2, "xz", lzma.compress), (3, "gz", gzip.compress),
                            (4, "bz2", bz2.compress), (5, "zst", stored_frame)):
        packed[f"kernel-{n}.traceg.{suffix}"] = pack(files[f"kernel-{n}.traceg"].encode())
    assert exported(write_files("in", packed), "-j", threads) == files


def test_folder_without_a_list(convert, exported):
    kernels = {n: Kernel(id=n, length=3) for n in (2, 10, 1)}
    files = {f"kernel-{n}.traceg": kernel.grouped() for n, kernel in kernels.items()}
    folder = write_files("in", {**files, "kernel-2.trace": "never read"})
    names = "kernel-1.traceg\nkernel-2.traceg\nkernel-10.traceg\n"
    assert exported(folder) == {**files, "kernelslist.g": names}
    assert "has no kernel list" in convert(folder, "-o", "a.tpk").stderr


def context(name, seed):
    kernel = f"kernel-1-ctx_{name}.trace"
    return {kernel: Kernel(seed=seed, length=5).raw(), f"kernelslist_ctx_{name}": kernel + ".xz\n"}


def test_lists_that_count_as_one(exported):
    raw = context("0xa1", 1)
    expected = {"kernel-1-ctx_0xa1.traceg": Kernel(length=5).grouped(),
                "kernelslist.g": "kernel-1-ctx_0xa1.traceg\n"}
    folder = write_files("in", {**raw, "kernelslist": raw["kernelslist_ctx_0xa1"],
                                "kernelslist_ctx_0xidle": "MemcpyHtoD,0x0000000000000010,4\n"})
    assert exported(folder) == expected
    expected["kernel-1-ctx_0xa1.traceg"] = Kernel(seed=9, length=5).grouped()
    assert exported(write_files("in", expected)) == expected


@pytest.mark.parametrize("as_archive", [False, True])
def test_several_applications_are_listed_and_can_be_picked(convert, exported, as_archive):
    other = application(1, length=4)
    files = {**inside("suite/bfs/traces", APPLICATION), **inside("suite/bfs2/traces", other),
             **inside("suite/nn", {**context("0xa1", 1), **context("0xb2", 2)})}
    source = Path("in")
    write_files(".", {"in": archive(files)} if as_archive else inside("in", files))
    message = convert(source, "-o", "a.tpk", status=1).stderr
    assert "--app" in message and message.split()[-4:] == [
        "suite/bfs/traces/kernelslist.g", "suite/bfs2/traces/kernelslist.g",
        "suite/nn/kernelslist_ctx_0xa1", "suite/nn/kernelslist_ctx_0xb2"]
    for name in "bfs/", "suite/bfs/traces", "./suite/bfs/traces/kernelslist.g":
        assert exported(source, "--app", name) == APPLICATION
    assert exported(source, "--app", "bfs2") == other
    for name in "0xb2", "b2", "nn/kernelslist_ctx_0xb2":
        assert "kernel-1-ctx_0xb2.traceg" in exported(source, "--app", name)
    assert "several" in convert(source, "--app", "nn", "-o", "a.tpk", status=1).stderr
    assert "suite/bfs2" in convert(source, "--app", "lud", "-o", "a.tpk", status=1).stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
@pytest.mark.parametrize("order", [list, reversed])
def test_archive_in_any_order(exported, pack, order):
    files = dict(APPLICATION)
    files["kernel-2.traceg.xz"] = lzma.compress(files.pop("kernel-2.traceg").encode())
    data = pack(archive({**dict(order(files.items())), "._kernel-1.traceg": "x"}, "./run/"))
    assert exported("-", input=data) == APPLICATION


def test_link_in_an_archive_is_named_as_a_cause(convert):
    write_files("in", APPLICATION)
    os.remove("in/kernel-2.traceg")
    os.symlink("kernel-1.traceg", "in/kernel-2.traceg")
    with tarfile.open("in.tar", "w") as tar:
        tar.add("in")
    assert "kernel-2.traceg (links in an archive" in convert("in.tar", status=1).stderr


def test_archive_of_raw_and_tracez_kernels(exported):
    kernels = Kernel(H5), Kernel(H5, id=2)
    data = archive({"kernel-2.tracez": kernels[1].tracez(), "kernel-1.trace": kernels[0].raw(),
                    "kernelslist": "kernel-1.trace\nkernel-2.tracez\n"})
    assert exported("-", input=data) == {
        "kernelslist.g": "kernel-1.traceg\nkernel-2.traceg\n",
        **{f"kernel-{kernel.id}.traceg": kernel.grouped() for kernel in kernels}}


def test_archive_larger_than_its_share_of_memory(dump):
    text = Kernel(length=1500).grouped()
    names = [f"kernel-{n}.traceg" for n in range(20)]
    data = archive({**dict.fromkeys(names, text), "kernelslist.g": "\n".join(names[::-1])})
    assert len(data) > 20 << 20
    assert dump("-", "--format", "text", input=data).stdout == text * 20


def test_folder_or_archive_without_a_trace_is_named_as_such(convert):
    assert "tar archive holds no" in convert("-", "-o", "a.tpk", input=archive({"a": "1,2\n"}),
                                             status=1).stderr
    assert "folder holds no" in convert(write_files("in", {"a/b": ""}), status=1).stderr


@pytest.mark.parametrize("through_packed", [False, True])
def test_slice_of_blocks_gets_a_matching_grid(convert, through_packed):
    source, selection = write_files("in", APPLICATION), ["--kernel", 2, "--block", "1,0,0",
                                                         "--block", "0,1,0"]
    if through_packed:
        convert(source, "-o", "slice.tpk", *selection)
        source, selection = "slice.tpk", []
    result = convert(source, "--to", "accelsim", "-o", "out", *selection)
    text = Kernel(seed=2, id=2, length=10).grouped([(1, 0, 0), (0, 1, 0)])
    lines = APPLICATION["kernelslist.g"].splitlines(True)
    assert read_files("out") == {"kernelslist.g": lines[0] + lines[2] + lines[3],
                                 "kernel-2.traceg": text.replace("(2,2,1)", "(2,1,1)")}
    assert "from (2,2,1) to (2,1,1)" in result.stderr
    convert(source, "--to", "tracez", "-o", "z", *selection)
    assert b"-grid dim = (2,1,1)\n" in Path("z/kernel-2.tracez").read_bytes()


def test_grid_counts_only_the_blocks_that_are_there(exported):
    text = Kernel(absent=[(1, 0, 0)]).grouped()
    assert exported("-", input=text)["kernel-1.traceg"] == text
    sliced = exported("-", "--block", "0,0,0", "--block", "1,0,0", input=text)
    assert "-grid dim = (1,1,1)\n" in sliced["kernel-1.traceg"]


def test_part_of_a_block_is_refused(convert):
    folder = write_files("in", APPLICATION)
    convert(folder, "--warp", 1, "-o", "warp.tpk")
    for source in [folder, "--warp", 1], ["warp.tpk"]:
        result = convert(*source, "--to", "accelsim", "-o", "out", status=2)
        assert "part of a block" in result.stderr and not Path("out").exists()


def test_compressed_export(convert):
    convert(write_files("in", APPLICATION), "--to", "accelsim", "--compress", "xz", "-o", "out")
    listed = Path("out/kernelslist.g").read_text()
    assert listed == APPLICATION["kernelslist.g"].replace(".traceg", ".traceg.xz")
    for name in "kernel-1.traceg", "kernel-3.traceg":
        assert lzma.decompress(Path(f"out/{name}.xz").read_bytes()).decode() == APPLICATION[name]


def test_export_replaces_only_with_force_and_only_its_own(convert):
    folder, before = write_files("in", APPLICATION), {"kernel-3.traceg": "old", "notes": "mine"}
    convert(folder, "--to", "accelsim", "-o", write_files("out", before), status=1)
    assert read_files("out") == before
    convert(folder, "--to", "accelsim", "-o", "out", "-f")
    assert read_files("out") == {**APPLICATION, "notes": "mine"}


def test_kernel_listed_twice_is_written_once(convert, exported):
    files = {"kernel-1.traceg": Kernel(length=400).grouped(),
             "kernelslist.g": "kernel-1.traceg\n" * 3}
    convert(write_files("in", files), "-o", "a.tpk")
    assert exported("in") == exported("a.tpk") == files


def test_listed_paths_stay_inside_the_export(exported):
    texts = [Kernel(seed=n, id=n, length=2).grouped() for n in (1, 2, 3)]
    write_files(".", {"kernel-1.traceg": texts[0], "in/sub dir/kernel-1.traceg": texts[1],
                      "my.traceg": texts[2], "in/kernelslist.g":
                      f"../kernel-1.traceg\nsub dir/kernel-1.traceg\n{os.getcwd()}/my.traceg\n"})
    names = ["kernel-1.traceg", "kernel-1-2.traceg", "kernel-3.traceg"]
    assert exported("in") == {**dict(zip(names, texts)), "kernelslist.g": "\n".join(names) + "\n"}


@pytest.mark.parametrize("name", ["..", "/", "kernel/../../x", "kernel\\nx", "kernel$(x)",
                                  "kernel" + "x" * 300])
def test_unusable_file_names_are_replaced(exported, name):
    kernel = f'kernel {{id: 7 name: "k" grid {{}} block {{}} file_name: "{name}"}}'
    files = exported("-", input=stream(kernel))
    assert sorted(files) == ["kernel-7.traceg", "kernelslist.g"]


def test_command_cannot_smuggle_a_kernel_into_the_list(convert):
    for text in "kernel-1.traceg", "x\\nkernel-1.traceg":
        result = convert("-", "--to", "accelsim", "-o", "out", status=1,
                         input=stream(f'command {{text: "{text}"}}'))
        assert "would change its meaning" in result.stderr and not Path("out").exists()
