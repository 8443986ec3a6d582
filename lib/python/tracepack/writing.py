"""Columns back into a trace."""
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

import numpy

from . import _native
from .batches import Array, Batch, Column, Pass, describe
from .errors import UsageError
from .records import Lack, Name
from .trace import Path, Trace, flatten, make_reader

Header = tuple[str | None, int, int, tuple[str | None, ...], bytes]

_KINDS = {kind: (type, describe(columns))
          for kind, (type, columns) in _native.Writer.kinds().items()}
# What new records must have, which also tells their kind. The first that fits counts.
_NEEDED = {"instruction": {"opcode"}, "node": {"sequence", "type"},
           "thread_access": {"thread_id", "address"}, "packet": {"tick", "command", "address"},
           "event": {"address", "is_write"}, "cpu_instruction": {"pc"}}
_TICKS_PER_SECOND = 10**12
_ACCESS = numpy.dtype([("address", "u8"), ("size", "u4"), ("operation", "u4")])  # tpk_event_access
_ACCESS_COLUMNS = {"address": "u8", "size": "u4", "is_read": "b1", "is_write": "b1",
                   "is_fetch": "b1"}


def _kind_of(names: Iterable[str]) -> str:
    for kind, needed in _NEEDED.items():
        if needed <= set(names):
            return kind
    choices = "; ".join(f"{kind}: {', '.join(sorted(needed))}"
                        for kind, needed in _NEEDED.items() if kind != "instruction")
    raise UsageError(f"these columns fit no kind of record. Each needs at least these: {choices}")


def _encode(values: Array, look_up: Callable[[Any], int]) -> Array:
    codes = numpy.empty(len(values), numpy.int64)
    _native.encode(numpy.ascontiguousarray(values, object), look_up, codes)
    return codes


def _as_numbers(column: Column, values: Array) -> Array:
    """Refuses what would wrap or round."""
    if values.dtype == column.dtype and column.type != "n":
        return numpy.ascontiguousarray(values)
    most = {"n": 2**32 - 1, "b": 1}.get(column.type) or numpy.iinfo(column.dtype).max
    if values.dtype.kind == "O":
        values = numpy.array([each if isinstance(each, (int, numpy.integer)) else -1
                              for each in values], object)
    elif values.dtype.kind not in "iub":
        raise UsageError(f"the column {column.name!r} must hold integers, not {values.dtype}")
    if len(values) and not 0 <= int(values.min()) <= int(values.max()) <= most:
        raise UsageError(f"the column {column.name!r} must hold integers from 0 to {most}")
    if values.dtype == "i8" and column.dtype == "u8":
        return numpy.ascontiguousarray(values)
    return values.astype(column.dtype)


class _Output:
    """A writer of one kind of record, and the pass over the trace that its rows came from."""

    def __init__(self, writer: _native.Writer, kind: str, header: Header | None,
                 settings: Mapping[str, object] | None):
        self.writer, self.kind = writer, kind
        type, self.columns = _KINDS[kind]
        writer.begin(type, *([] if header is None else [header]))
        version = {key: value for key, value in (settings or {}).items() if key == "gem5-version"}
        reader = make_reader({"settings": version}, {})
        others = {"": -1, **({"u": -1, "r": 1, "w": 4} if kind == "packet" else {})}
        self.codes = [{name.lower(): name.number for name in reversed(writer.names(place, reader))}
                      | others for place in range(len(self.columns))]
        self.source: Pass | None = None
        self.written = 0

    def _code(self, place: int, name: Any) -> int:
        if isinstance(name, Name) and name not in ("", "u"):
            return name.number
        text = "" if name is None else str(name).lower()
        if text.isdecimal() and int(text) < 2**32:
            return int(text)
        if text not in self.codes[place]:
            raise UsageError(f"{name!r} is no {self.columns[place].name} of any {self.kind}")
        return self.codes[place][text]

    def _is_fixed(self, column: Column) -> bool:
        return column.name != "address" if self.kind == "instruction" else column.type == "#"

    def _arrays(self, batch: Mapping[str, Any]) -> tuple[list[Array | None], int]:
        known = [column.name for column in self.columns]
        given = {name: numpy.asarray(batch[name]) for name in batch}
        for name in given.keys() - {*known, "record"}:
            raise UsageError(f"{self.kind}s have no column {name!r}; they have {', '.join(known)}")
        shapes = {values.shape for values in given.values()}
        if len(shapes) != 1 or len(next(iter(shapes))) != 1:
            raise UsageError("a batch needs one-dimensional columns of one length")
        arrays: list[Array | None] = []
        for place, column in enumerate(self.columns):
            values = given.get(column.name)
            if values is not None and column.type == "n" and values.dtype.kind in "OU":
                if not self._is_fixed(column):
                    values = _encode(values, lambda name: self._code(place, name))
            elif values is not None:
                values = _as_numbers(column, values)
            arrays.append(values)
        return arrays, shapes.pop()[0]

    def _put_accesses(self, batch: Mapping[str, Any]) -> None:
        """Each row becomes an event with one access."""
        rest = {"thread" if name == "requestor" else name: batch[name]
                for name in batch if name not in _ACCESS_COLUMNS}
        given = {name: _as_numbers(Column(name, dtype[0], dtype, False), numpy.asarray(batch[name]))
                 for name, dtype in _ACCESS_COLUMNS.items() if name in batch}
        accesses = numpy.zeros(len(batch["address"]), _ACCESS)
        if any(values.shape != accesses.shape for values in given.values()):
            raise UsageError("a batch needs one-dimensional columns of one length")
        accesses["address"], accesses["size"] = given["address"].view("u8"), given.get("size", 0)
        # As tpk_event_operation: a read, a write, a modify or a fetch.
        accesses["operation"] = numpy.where(
            given["is_write"], 1 + given.get("is_read", 0), 3 * given.get("is_fetch", 0))
        arrays, count = self._arrays({**rest, "kind": numpy.ones(len(accesses), "i8")})
        self.written += count
        self.writer.put(arrays, count, -1, accesses.view("u1"))

    def put(self, batch: Mapping[str, Any], like: Trace | None) -> None:
        if self.kind == "event" and "address" in batch and "is_write" in batch:
            return self._put_accesses(batch)
        arrays, count = self._arrays(batch)
        origin = batch.origin if isinstance(batch, Batch) else None
        self.written += count
        if isinstance(batch, Batch) and origin is not None:
            if batch.flags >= 0 and len(batch) >= len(self.columns):
                return self.writer.put(arrays, count, batch.flags)
            like = like or origin.trace
        if like is None:
            if self.kind == "instruction" or any(
                    column.type == "#" and values is not None and values.any()
                    for column, values in zip(self.columns, arrays)):
                raise UsageError("columns do not hold these records' registers, lanes, parents or "
                                 "accesses; name the trace that has them with like=")
            return self.writer.put(arrays, count, -1)
        if "record" in batch:
            rows = numpy.asarray(batch["record"])
        elif hasattr(batch, "index"):
            rows = numpy.asarray(batch.index)
        elif isinstance(batch, Batch) and count == batch.count:
            rows = numpy.arange(batch.first, batch.first + count)
        else:
            raise UsageError("rows that were chosen or copied need the column 'record'")
        self._change(like, arrays, _as_numbers(Column("record", "u", "u8", False), rows))

    def _change(self, like: Trace, arrays: list[Array | None], rows: Array) -> None:
        if self.source is None or self.source.trace is not like:
            if self.source is not None and self.kind == "instruction":
                raise UsageError("the batches come from several traces; tpk-convert joins those")
            self.source = Pass(like, like._reopen(), "record")
        source = self.source
        originals = [numpy.empty(len(rows), column.dtype)
                     if values is not None and self._is_fixed(column) else None
                     for column, values in zip(self.columns, arrays)]
        changed = [None if self._is_fixed(c) else values for c, values in zip(self.columns, arrays)]
        self.writer.change(source.reader, changed, originals, rows)
        for place, (column, values, original) in enumerate(zip(self.columns, arrays, originals)):
            if values is None or original is None:
                continue
            if column.type == "n":
                codes = {name: code for code, name in enumerate(source.name(place, original)[0])}
                values = _encode(values, lambda name: codes.get(name, -1))
            if not numpy.array_equal(values.view(original.dtype), original):
                raise UsageError(f"the column {column.name!r} differs from the source's, and "
                                 "cannot be changed")


def write_batches(path: Path, batches: Any, like: Trace | None, format: str | None, best: bool,
                  force: bool, threads: int, tick_frequency: int | None,
                  settings: Mapping[str, object] | None) -> int:
    if isinstance(batches, Trace):
        like, batches = batches, batches.batches()
    elif hasattr(batches, "keys"):
        batches = [batches]
    output = None
    traces = [] if like is None else [like]
    with closing(_native.Writer(os.fsencode(path), format, best, force, threads,
                                flatten(settings))) as writer:
        def begin(origin: Pass | None, names: Iterable[str]) -> _Output:
            origin = Pass(like, like._reopen(), "record") if origin is None and like else origin
            header = origin.header if origin else (None, _TICKS_PER_SECOND, 0, (), b"")
            if header is not None and tick_frequency is not None:
                header = (header[0], tick_frequency, header[2], header[3], b"")
            kind = origin.kind if origin else _kind_of(names)
            return _Output(writer, kind, None if kind == "instruction" else header,
                           settings or (origin.trace._options["settings"] if origin else None))

        for batch in batches:
            origin = batch.origin if isinstance(batch, Batch) else None
            if origin is not None and origin.per != "record":
                raise UsageError(f'rows per "{origin.per}" are no records, so cannot be written')
            if origin is not None and origin.trace not in traces:
                traces.append(origin.trace)
            output = output or begin(origin, batch)
            output.put(batch, like)
        if output is None and like is None:
            raise UsageError("there are no batches, so the kind of trace is not known")
        output = output or begin(None, ())
        lacks: list[Lack] = [lack for trace in traces for lack in trace._lacks_so_far()]
        if output.kind == "instruction":
            source = output.source or Pass(traces[0], traces[0]._reopen(), "record")
            writer.finish(flatten(lacks), source.reader)
        else:
            writer.finish(flatten(lacks))
    return output.written
