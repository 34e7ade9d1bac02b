"""Standard output and error when they are a file or a pipe, which can fill up or close."""

import errno
import io
import os
import sys
from typing import Any, TextIO

from kerato.domain.errors import KeratoError

_CLOSED_PIPE = 141  # what a shell reports for any other program whose reader has left


class _Messages(io.FileIO):
    """After its first failure it discards everything, so that Python's last flush has nothing to complain of."""

    lost = False

    def write(self, data: Any) -> int:
        if not self.lost:
            try:
                return super().write(data)
            except OSError as error:
                self.lost = True
                self.on_loss(error)
        return len(data)

    def on_loss(self, error: OSError) -> None:
        """The work goes on without its messages."""


class _Results(_Messages):
    def on_loss(self, error: OSError) -> None:
        if error.errno in (errno.EPIPE, errno.EINVAL):  # the second is Windows's word for it
            sys.exit(_CLOSED_PIPE)
        raise KeratoError(f"The output is incomplete, as it could not be written: {error.strerror}.") from error


def prepare_streams() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout, _Results), _prepared(sys.stderr, _Messages)


def _prepared(stream: TextIO | Any, kind: type[_Messages]) -> TextIO:
    """UTF-8 unless told otherwise: a Windows code page has no minus sign, and lacks the letters of many names."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if not stream.isatty():
        stream = io.TextIOWrapper(
            io.BufferedWriter(kind(stream.fileno(), "w", closefd=False)),
            encoding=stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8",
            line_buffering=stream.line_buffering or stream.write_through,
        )
    stream.reconfigure(errors="backslashreplace")
    return stream
