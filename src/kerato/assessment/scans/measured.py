"""The costly half of an assessment, which needs nothing but the scan and so can run on any core."""

import math
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO

from kerato.assessment.scans.warnings import scan_warnings
from kerato.domain.errors import Note
from kerato.domain.eye import Eye
from kerato.domain.scan import Scan, ScanDetails
from kerato.geometry import COMPUTED_NAMES, Cornea, measure, rebuild

_PLACES = {name: place for place, name in enumerate(COMPUTED_NAMES)}


class Computed(Mapping[str, float | None]):
    """A read-only dict of every computed measure, at a tenth of the memory: a batch holds one for each scan."""

    __slots__ = ("numbers",)

    def __init__(self, values: Mapping[str, float]) -> None:
        self.numbers = array("d", (values.get(name, math.nan) for name in COMPUTED_NAMES))

    @classmethod
    def read(cls, file: IO[bytes]) -> "Computed":
        """What `numbers.tofile` wrote."""
        computed = cls.__new__(cls)
        computed.numbers = array("d")
        computed.numbers.fromfile(file, len(COMPUTED_NAMES))
        return computed

    def as_dict(self) -> dict[str, float | None]:
        """As `dict(self)`, several times as fast."""
        return {name: None if math.isnan(value) else value for name, value in zip(_PLACES, self.numbers, strict=True)}

    def __getitem__(self, name: str) -> float | None:
        value = self.numbers[_PLACES[name]]
        return None if math.isnan(value) else value

    def __iter__(self) -> Iterator[str]:
        return iter(COMPUTED_NAMES)

    def __len__(self) -> int:
        return len(COMPUTED_NAMES)

    def __repr__(self) -> str:
        return repr(self.as_dict())


@dataclass(frozen=True)
class Measured:
    details: ScanDetails
    computed: Computed
    missing: Mapping[str, Note]
    coverage: Mapping[str, float | None]
    warnings: tuple[Note, ...]
    cornea: Cornea | None


class InMemory(dict[int, Measured]):
    """Most scans of a batch lack the same measures and carry the same warnings, so one copy of those serves all."""

    def __init__(self) -> None:
        self._missing: dict[object, Mapping[str, Note]] = {}
        self._notes: dict[Note, Note] = {}

    def __setitem__(self, place: int, measured: Measured) -> None:
        missing = self._missing.setdefault(tuple(measured.missing.items()), measured.missing)
        warnings = tuple(self._notes.setdefault(note, note) for note in measured.warnings)
        super().__setitem__(place, replace(measured, missing=missing, warnings=warnings))


def measure_scan(scan: Scan, eye: Eye | None, keep_cornea: bool) -> Measured:
    cornea = rebuild(scan)
    values, missing = measure(cornea, scan.eye or eye)
    coverage = {"front": cornea.front.coverage.percent, "back": cornea.back.coverage.percent if cornea.back else None}
    warnings = tuple(scan_warnings(scan, cornea, values, missing))
    return Measured(scan.details(), Computed(values), missing, coverage, warnings, cornea if keep_cornea else None)
