"""From a scan or a table's row to an exam, with the fingerprint that makes a second import add nothing."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from kerato.assessment.scans import ScanFacts
from kerato.domain.errors import KeratoError, located
from kerato.domain.plain import to_plain
from kerato.domain.scan import Scan
from kerato.domain.visit import Clinical, Visit
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.web.imports.measuring import Measured, measured
from kerato.web.records.models import Exam
from kerato.web.records.models.patients import NAME_LENGTH

_TEXTS = ("number", "last_name", "first_name", "device")
_NOTHING_TOLD = ClinicalRecord()


def scan_exam(scan: Scan, told: ClinicalRecord = _NOTHING_TOLD, found: Measured | None = None) -> Exam:
    """`told` is what a table or a person adds. The fingerprint leaves it out, and the day of the export too."""
    given = ScanFacts(
        told.eye, told.device, told.patient, told.date, told.time, told.birth_date, told.sex, told.measures
    )
    facts = ScanFacts.of(scan).joined(given, scan.source)
    heights = [grid.tobytes() for grid in (scan.front_mm, scan.back_mm, scan.epithelium_um) if grid is not None]
    exam = Exam(
        source=scan.source,
        fingerprint=_fingerprint([scan.patient, scan.identity.birth_date, scan.eye, scan.date, scan.time], *heights),
        has_maps=True,
        number=facts.patient or "",
        last_name=scan.identity.last_name or "",
        first_name=scan.identity.first_name or "",
        birth_date=facts.birth_date,
        sex=facts.sex or "",
        eye=facts.eye or "",
        date=facts.date,
        time=facts.time,
        device=scan.device,
        measures=dict(told.measures),
        clinical=_known(told.clinical),
        quality=scan.quality,
        flagged=bool(scan.flagged),
        simulated=scan.simulated,
    )
    if facts.eye:
        measure(exam, found or measured(scan, facts.eye))
    return _storable(exam)


def measure(exam: Exam, found: Measured) -> None:
    """Nasal and temporal measures need the eye, so a scan that names none is measured only once it is assigned."""
    exam.measures, exam.computed, exam.warnings = exam.measures | found.measures, found.computed, found.warnings


def row_exam(visit: Visit, last_name: str | None = None, first_name: str | None = None) -> Exam:
    stated: dict[str, Any] = {
        "number": visit.patient or "",
        "birth_date": visit.birth_date,
        "eye": visit.eye,
        "date": visit.date,
        "time": visit.time,
        "device": visit.device,
        "measures": dict(sorted(visit.measures.items())),
        "computed": sorted(visit.computed),
        "clinical": _known(visit.clinical),
        "flagged": visit.flagged,
        "accepted": visit.accepted,
        "resets_baseline": visit.resets_baseline,
        "simulated": visit.simulated,
    }
    person = {"last_name": last_name or "", "first_name": first_name or "", "sex": visit.sex or ""}
    return _storable(Exam(source=visit.source, fingerprint=_fingerprint(stated), **stated, **person))


@lru_cache(maxsize=1024)
def _stated(clinical: Clinical) -> dict[str, Any]:
    return {name: value for name, value in to_plain(clinical).items() if value is not None}


def _known(clinical: Clinical) -> dict[str, Any]:
    return dict(_stated(clinical))


def _fingerprint(stated: object, *contents: bytes) -> str:
    return hashlib.sha256(b"".join([json.dumps(stated, default=str).encode(), *contents])).hexdigest()


def _storable(exam: Exam) -> Exam:
    for text in (getattr(exam, name) for name in _TEXTS):
        if len(text) > NAME_LENGTH or "\0" in text:
            problem = f"an id, name or device must be text of at most {NAME_LENGTH} letters"
            raise KeratoError(located(problem, file=exam.source, value=text.replace("\0", "?")))
    return exam
