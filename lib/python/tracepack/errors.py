"""The library's failures as exceptions. Each carries the library's message."""


class TracepackError(Exception):
    """Any failure other than running out of memory."""


class InputError(TracepackError, ValueError):
    """Malformed, damaged or truncated input."""


class FileError(TracepackError, OSError):
    """The system refused an open, a read or a write."""


class UsageError(TracepackError, ValueError):
    """The options or the order of calls cannot work."""


class UnsupportedError(TracepackError):
    """Valid input that is past a limit, or needs a feature that this version lacks."""


class TracepackWarning(UserWarning):
    """Something that the reader wants its user to know, such as what a salvage left out."""
