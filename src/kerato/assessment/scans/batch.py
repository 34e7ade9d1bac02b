"""Many exams at once. One that fails costs only itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.assessment.scans.assess import NO_FACTS, judge, shows_keratoconus
from kerato.assessment.scans.facts import ScanFacts
from kerato.assessment.scans.measured import Measured, measure_scan
from kerato.assessment.scans.result import Assessment
from kerato.clinical.screening import as_of, screen
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import ScanDetails
from kerato.domain.workers import map_in_order
from kerato.readers.scans import Exam, read_exam

if TYPE_CHECKING:
    from kerato.models.file import Model
    from kerato.readers.tables.clinical import ClinicalTable

_SCANS_PER_PROCESS = 50


@dataclass(frozen=True)
class Failure:
    source: str
    text: str  # names the file


@dataclass(frozen=True)
class Batch:
    assessments: tuple[Assessment, ...]
    failures: tuple[Failure, ...]


def assess_exams(
    exams: Sequence[Exam],
    *,
    facts: ScanFacts = NO_FACTS,
    clinical_table: "ClinicalTable | None" = None,
    models: Sequence["Model"] = (),
    date_order: str | None = None,
    keep_cornea: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Batch:
    """Maps are dropped as each scan is measured, unless `keep_cornea` asks for the surfaces to draw from."""

    def measured(chosen: Sequence[Exam], order: str | None, progress: Progress) -> list[Measured | Failure]:
        work = partial(_measure, Path.cwd(), order, facts.eye, keep_cornea)
        spread = partial(map_in_order, jobs=jobs, scheduler=scheduler, items_per_process=_SCANS_PER_PROCESS)
        return list(spread(work, chosen, progress=progress))

    results = measured(exams, date_order, progress)
    for order, places in _settled_by_neighbours(results):
        for at, result in zip(places, measured([exams[at] for at in places], order, no_progress), strict=True):
            results[at] = result
    assessments, failures = [], []
    for result in results:
        if isinstance(result, Failure):
            failures.append(result)
            continue
        try:
            assessments.append(judge(result, _with_table(facts, clinical_table, result.details), models))
        except KeratoError as error:
            failures.append(Failure(result.details.source, str(error)))
    return Batch(_with_fellow_signs(assessments), tuple(failures))


def _measure(
    folder: Path, date_order: str | None, eye: Eye | None, keep_cornea: bool, exam: Exam
) -> Measured | Failure:
    try:
        return measure_scan(read_exam(exam, date_order=date_order, folder=folder), eye, keep_cornea)
    except KeratoError as error:
        return Failure(exam.source, str(error))


def _settled_by_neighbours(results: Sequence[Measured | Failure]) -> list[tuple[str, list[int]]]:
    """As in a table's column, one order of day and month holds for one device's exports in one folder."""
    shown: dict[tuple[str, Path], set[str]] = defaultdict(set)
    doubtful: dict[tuple[str, Path], list[int]] = defaultdict(list)
    for at, result in enumerate(results):
        if isinstance(result, Measured) and not (scan := result.details).simulated:
            group = scan.device, Path(scan.source).parent
            if scan.date_order:
                shown[group].add(scan.date_order)
            elif any(note.code == "ambiguous_date" for note in scan.notes):
                doubtful[group].append(at)
    return [(min(shown[group]), places) for group, places in doubtful.items() if len(shown[group]) == 1]


def _with_table(facts: ScanFacts, table: "ClinicalTable | None", scan: ScanDetails) -> ScanFacts:
    if table is None:
        return facts
    record = table.lookup(
        files=scan.files, patient=scan.patient or facts.patient, eye=scan.eye or facts.eye, date=scan.date
    )
    if record is None:
        return facts
    in_table = ScanFacts(**{part.name: getattr(record, part.name) for part in fields(ScanFacts)})
    return in_table.joined(facts, scan.source)


def _with_fellow_signs(assessments: list[Assessment]) -> tuple[Assessment, ...]:
    """Only a patient id makes two eyes fellows."""
    affected = {(one.patient, one.simulated, one.eye) for one in assessments if one.patient and shows_keratoconus(one)}
    for at, one in enumerate(assessments):
        if (one.patient, one.simulated, one.eye.fellow) in affected:
            clinical = replace(one.clinical, fellow_keratoconus=True)
            assessments[at] = replace(one, clinical=clinical, screening=screen(one.measures, as_of(clinical, one.date)))
    return tuple(assessments)
