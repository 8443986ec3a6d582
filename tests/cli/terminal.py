"""Running a command with one of its outputs on a terminal."""
import contextlib
import os
import pty
import subprocess


def run_on_terminal(command, output, feed=None, **variables):
    """What the command shows on `output`. `feed` is called with its standard input."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **variables}
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment,
                          **{output: theirs}) as process:
        os.close(theirs)
        if feed:
            feed(process.stdin)
        process.stdin.close()
        with contextlib.suppress(OSError):  # how a terminal ends
            while data := os.read(ours, 1 << 16):
                shown += data
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")
