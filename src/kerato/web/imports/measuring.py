"""Reading and measuring scans. Other processes run this, so it imports nothing of Django."""

from collections.abc import Sequence
from dataclasses import dataclass

from kerato.assessment.scans import ScanFacts, assess
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.plain import to_plain
from kerato.domain.scan import Scan, ScanFile
from kerato.domain.visit import Origin
from kerato.readers.scans import Exam as Export
from kerato.readers.scans import read_exam


@dataclass(frozen=True)
class Measured:
    measures: dict[str, float]
    computed: list[str]
    warnings: list[str]


def measured(scan: Scan, eye: Eye) -> Measured:
    result = assess(scan, ScanFacts(eye=eye))
    measures = {name: value for name, value in to_plain(result.measures).items() if value is not None}
    computed = sorted(name for name, origin in result.origins.items() if name in measures and origin == Origin.COMPUTED)
    return Measured(measures, computed, [warning.text for warning in result.warnings])


def read_measured(files: Sequence[ScanFile], date_order: str | None) -> tuple[Scan, Measured | None] | KeratoError:
    """A refusal is returned, so that it does not end the other scans' work."""
    try:
        scan = read_exam(Export(files[0].name, tuple(files)), date_order=date_order)
        return scan, measured(scan, scan.eye) if scan.eye else None
    except KeratoError as error:
        return error
