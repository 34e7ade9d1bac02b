"""Reading and measuring scans. Other processes run this, so it imports nothing of Django."""

from collections.abc import Sequence
from dataclasses import dataclass

from kerato.assessment.scans import ScanFacts, assess
from kerato.domain.device import Device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.plain import to_plain
from kerato.domain.scan import Scan, ScanFile
from kerato.domain.visit import Origin
from kerato.readers import scans


@dataclass(frozen=True)
class Findings:
    measures: dict[str, float]
    computed: list[str]
    warnings: list[str]


def measured(scan: Scan, eye: Eye, device: Device | None = None) -> Findings:
    result = assess(scan, ScanFacts(eye=eye, device=device))
    measures = {name: value for name, value in to_plain(result.measures).items() if value is not None}
    computed = sorted(name for name, origin in result.origins.items() if name in measures and origin == Origin.COMPUTED)
    return Findings(measures, computed, [warning.text for warning in result.warnings])


def read_measured(files: Sequence[ScanFile], date_order: str | None) -> tuple[Scan, Findings | None] | KeratoError:
    """A refusal is returned, so that it does not end the other scans' work."""
    try:
        scan = scans.read_exam(scans.Exam(files[0].name, tuple(files)), date_order=date_order)
        return scan, measured(scan, scan.eye) if scan.eye else None
    except KeratoError as error:
        return error
