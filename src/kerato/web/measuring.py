"""Reading and measuring scans. Other processes run this, so it imports nothing of Django.

The last few scans are kept by their bytes, since a page's maps, its PDF and the API's answer all need the same ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from kerato.assessment.scans import Assessment, ScanFacts
from kerato.assessment.scans.assess import judge
from kerato.assessment.scans.measured import Measured, measure_scan
from kerato.domain.device import PHOENIX, Device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.hints import without_hints
from kerato.domain.plain import to_plain
from kerato.domain.scan import Scan, ScanFile
from kerato.domain.visit import Origin
from kerato.readers import scans

_KEPT = 8


@dataclass(frozen=True)
class Findings:
    measures: dict[str, float]
    computed: list[str]
    warnings: list[str]


@lru_cache(_KEPT)
def read(files: tuple[ScanFile, ...], date_order: str | None) -> Scan:
    return scans.read_exam(scans.Exam(files[0].name, files), date_order=date_order)


def assessed(scan: Scan, eye: Eye, device: Device | None = None) -> Assessment:
    """`device` counts only for an export that does not show its own."""
    return judge(_measure(scan, eye), ScanFacts(eye=eye, device=device if scan.device == PHOENIX else None), ())


@lru_cache(_KEPT)
def _measure(scan: Scan, eye: Eye) -> Measured:
    return measure_scan(scan, eye, keep_cornea=True)


def measured(scan: Scan, eye: Eye, device: Device | None = None) -> Findings:
    result = assessed(scan, eye, device)
    measures = {name: value for name, value in to_plain(result.measures).items() if value is not None}
    computed = sorted(name for name, origin in result.origins.items() if name in measures and origin == Origin.COMPUTED)
    return Findings(measures, computed, [without_hints(warning.text) for warning in result.warnings])


def read_measured(files: Sequence[ScanFile], date_order: str | None) -> tuple[Scan, Findings | None] | KeratoError:
    """A refusal is returned, so that it does not end the other scans' work."""
    try:
        scan = read(tuple(files), date_order)
        return scan, measured(scan, scan.eye) if scan.eye else None
    except KeratoError as error:
        return error
