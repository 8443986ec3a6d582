"""Records as NumPy columns. This is the only module that needs NumPy."""
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ._native import Reader
from .errors import UsageError

Batch = dict[str, NDArray[Any]]

_ADDRESSES = ("pc", "address", "physical_address", "virtual_address")


def _signed_if_it_fits(column: NDArray[Any]) -> NDArray[Any]:
    """NumPy turns uint64 plus an integer into floats, and pandas cannot query() it."""
    signed = column.view(numpy.int64)
    return signed if signed.min() >= 0 else column


def read_batches(reader: Reader, size: int, per: str,
                 columns: Sequence[str] | None) -> Iterator[Batch]:
    types = dict(reader.start_table(per))
    names = list(types if columns is None else columns)
    for name in names:
        if name not in types:
            raise UsageError(f"no column {name!r}; the columns are {', '.join(types)}")
    while True:
        batch = {name: numpy.empty(size, dtype=types[name]) for name in names}
        count = reader.fill([batch.get(name) for name in types], size)
        if count == 0:
            return
        if count < size:
            batch = {name: column[:count].copy() for name, column in batch.items()}
        for name in names:
            if types[name] == "u8" and name not in _ADDRESSES:
                batch[name] = _signed_if_it_fits(batch[name])
        if "opcode" in batch:
            batch["opcode"] = reader.name_opcodes(batch["opcode"], numpy.empty(count, dtype=object))
        yield batch
