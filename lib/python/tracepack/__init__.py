"""Read simulator traces: .tpk, Accel-Sim, gem5, per-thread CSV and plain protobuf streams.

    with tracepack.open("app.tpk", kernels="2-5") as trace:
        for batch in trace.batches():
            frame = pandas.DataFrame(batch)
"""
from ._native import version as _version
from .errors import (FileError, InputError, TracepackError, TracepackWarning, UnsupportedError,
                     UsageError)
from .records import (Block, Command, Copy, CpuAccess, CpuInstruction, Dim3, GpuExtra,
                      GpuInstruction, Kernel, Node, Packet, Record, Stream, ThreadAccess, Tma, Warp)
from .trace import Trace, open

__version__: str = _version

__all__ = [
    "Block", "Command", "Copy", "CpuAccess", "CpuInstruction", "Dim3", "FileError", "GpuExtra",
    "GpuInstruction", "InputError", "Kernel", "Node", "Packet", "Record", "Stream", "ThreadAccess",
    "Tma", "Trace", "TracepackError", "TracepackWarning", "UnsupportedError", "UsageError", "Warp",
    "open",
]
