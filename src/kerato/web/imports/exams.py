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
from kerato.web.measuring import Findings, measured
from kerato.web.records.bulk import new_row
from kerato.web.records.models import Exam
from kerato.web.records.models.patients import NAME_LENGTH
from kerato.web.records.scans import heights_hash

_as_json = json.JSONEncoder(default=str, check_circular=False).encode
_NOTHING_TOLD = ClinicalRecord()


def scan_exam(scan: Scan, told: ClinicalRecord = _NOTHING_TOLD, found: Findings | None = None) -> Exam:
    """`told` is what a table or a person adds. The fingerprint leaves it out, and the day of the export too."""
    given = ScanFacts(
        told.eye, told.device, told.patient, told.date, told.time, told.birth_date, told.sex, told.measures
    )
    facts = ScanFacts.of(scan).joined(given, scan.source)
    heights = [grid.tobytes() for grid in (scan.front_mm, scan.back_mm, scan.epithelium_um) if grid is not None]
    exam = new_row(
        Exam,
        source=scan.source,
        fingerprint=_fingerprint([scan.patient, scan.identity.birth_date, scan.eye, scan.date, scan.time], *heights),
        heights=heights_hash(scan),
        has_maps=True,
        number=facts.patient or "",
        last_name=scan.identity.last_name or "",
        first_name=scan.identity.first_name or "",
        birth_date=facts.birth_date,
        sex=facts.sex or "",
        eye=facts.eye or "",
        date=facts.date,
        time=facts.time,
        device=facts.device or scan.device,
        measures=dict(told.measures),
        clinical=_known(told.clinical),
        quality=scan.quality,
        flagged=bool(scan.flagged),
        simulated=scan.simulated,
    )
    if facts.eye:
        refined = facts.device != scan.device
        measure(exam, found if found and not refined else measured(scan, facts.eye, facts.device))
    return _storable(exam)


def measure(exam: Exam, found: Findings) -> None:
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
    exam = new_row(Exam, source=visit.source, fingerprint=_fingerprint(stated), **stated, **person)
    exam.measures = visit.measures  # so that a large table's values are in memory once
    return _storable(exam)


@lru_cache(maxsize=1024)
def _known(clinical: Clinical) -> dict[str, Any]:
    """Exams share it, so it is replaced and never changed."""
    return {name: value for name, value in to_plain(clinical).items() if value is not None}


def _fingerprint(stated: object, *contents: bytes) -> str:
    return hashlib.sha256(b"".join([_as_json(stated).encode(), *contents])).hexdigest()


def _storable(exam: Exam) -> Exam:
    for text in (exam.number, exam.last_name, exam.first_name, exam.device):
        if len(text) > NAME_LENGTH or "\0" in text:
            problem = f"an id, name or device must be text of at most {NAME_LENGTH} letters"
            raise KeratoError(located(problem, file=exam.source, value=text.replace("\0", "?")))
    return exam
