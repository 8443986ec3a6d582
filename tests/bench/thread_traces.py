"""Seeded per-thread traces of unlike shapes. Each takes a number of threads and of accesses in
each, and yields rows of rw, address, size, gtid, pc and extra text."""
import random
from collections.abc import Callable, Iterator
from pathlib import Path

Row = tuple[str, int, int, int, int, str]
Shape = Callable[[random.Random, int, int], Iterator[Row]]
HEAP = 0x7F3A40000000


def regular(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """A grid-stride loop over four arrays, warp by warp."""
    for first in range(0, threads, 32):
        for k in range(length):
            for thread in range(first, min(first + 32, threads)):
                address = HEAP + (k % 4 << 28) + 4 * (k // 4 * threads + thread)
                yield "rrrw"[k % 4], address, 4, thread, 0x100 + k % 4 * 16, ""


def graph(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """Each thread walks a vertex's edges and gathers from its neighbours; lengths differ."""
    edge = 0
    for thread in range(threads):
        yield "r", HEAP + 4 * thread, 4, thread, 0x100, ""
        for edge in range(edge + 1, edge + 1 + rng.randrange(max(length - 1, 1))):
            yield "r", HEAP + (1 << 28) + 4 * edge, 4, thread, 0x180, ""
            yield "r", HEAP + (2 << 28) + 8 * rng.randrange(threads), 8, thread, 0x190, ""
        yield "w", HEAP + (3 << 28) + 4 * thread, 4, thread, 0x200, ""


def uniform(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """Every address is random within 64 MiB, so no thread is near any other."""
    for k in range(length):
        for thread in range(threads):
            yield "rw"[k % 2], HEAP + 4 * rng.getrandbits(24), 4, thread, 0x100 + 16 * k, ""


def skewed(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """Gathers that follow a power law: most go to a few items, and some very far."""
    for k in range(length):
        for thread in range(threads):
            item = int(rng.paretovariate(0.5)) % (1 << 28)
            yield "r", HEAP + 4 * item, 4, thread, 0x100 + 16 * k, ""


def shuffled(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """The regular rows in random order."""
    rows = list(regular(rng, threads, length))
    rng.shuffle(rows)
    return iter(rows)


def noise(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """Every column is random, with addresses of 64 bits."""
    for _ in range(threads * length):
        yield (rng.choice("rw"), rng.getrandbits(64), 1 << rng.randrange(5), rng.randrange(threads),
               16 * rng.getrandbits(12), "")


def pool(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """A few far-apart addresses, drawn again and again."""
    addresses = [rng.getrandbits(48) for _ in range(50)]
    for k in range(threads * length):
        yield "r", rng.choice(addresses), 8, k // length, 0x100, ""


def repeated(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """One stretch of noise, again and again."""
    stretch = list(noise(rng, 50, 2))
    return (stretch[k % len(stretch)] for k in range(threads * length))


def timed(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """The graph with a cycle and an opcode in extra columns."""
    cycle = 0
    for row in graph(rng, threads, length):
        cycle += rng.randrange(40)
        yield *row[:5], f",{cycle},{'LDG.E' if row[0] == 'r' else 'STG.E'}"


def annotated(rng: random.Random, threads: int, length: int) -> Iterator[Row]:
    """The regular rows with a random value in an extra column."""
    return ((*row[:5], f",{rng.getrandbits(64):#x}") for row in regular(rng, threads, length))


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (
    regular, graph, uniform, skewed, shuffled, noise, pool, repeated, timed, annotated)}


def write_trace(path: Path, shape: str, threads: int, length: int, seed: int = 1) -> None:
    with open(path, "w") as file:
        file.writelines(
            f"{rw},{address:#x},{size},{thread},{thread // 256},{thread % 256 // 32},"
            f"{thread % 256},{pc:#x}{extra}\n"
            for rw, address, size, thread, pc, extra
            in SHAPES[shape](random.Random(seed), threads, length))
