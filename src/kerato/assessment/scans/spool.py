"""Measured scans in a temporary file, so that a batch of any size takes the same memory."""

import json
import tempfile
import weakref
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from pydantic import TypeAdapter

from kerato.assessment.scans.measured import Computed, Measured
from kerato.domain.errors import KeratoError, Note
from kerato.domain.plain import to_plain
from kerato.domain.scan import ScanDetails

_DETAILS = TypeAdapter(ScanDetails)


class Spool:
    """Only this user can read the file, and the system removes it however the process ends."""

    def __init__(self, places: int) -> None:
        self._offsets = array("q", [0]) * places
        with _explained():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the results do)
        weakref.finalize(self, _discard, self._file)

    def __setitem__(self, place: int, measured: Measured) -> None:
        missing = [(name, note.code, note.text) for name, note in measured.missing.items()]
        line = json.dumps([to_plain([measured.details, measured.coverage, measured.warnings]), missing])
        with _explained():
            self._offsets[place] = self._file.seek(0, 2)
            self._file.write(f"{line}\n".encode())
            measured.computed.numbers.tofile(self._file)
            self._file.flush()

    def __getitem__(self, place: int) -> Measured:
        self._file.seek(self._offsets[place])
        (details, coverage, warnings), missing = json.loads(self._file.readline())
        return Measured(
            _DETAILS.validate_python(details),
            Computed.read(self._file),
            {name: Note(code, text) for name, code, text in missing},
            coverage,
            tuple(Note(**warning) for warning in warnings),
            None,
        )


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries again to write what a full disk refused
        file.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KeratoError(
            f"The results could not be held in the temporary folder: {error.strerror}. "
            "Free some space there, or name another folder in the TMPDIR environment variable."
        ) from error
