"""Many exams at once. One that fails costs only itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.assessment.scans.assess import NO_FACTS, judge, shows_keratoconus
from kerato.assessment.scans.facts import ScanFacts
from kerato.assessment.scans.measured import Measured, SharedReasons, measure_scan
from kerato.assessment.scans.result import Assessment
from kerato.clinical.screening import as_of, screen
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import ScanDetails
from kerato.domain.workers import map_in_order
from kerato.readers.scans import Exam, NoHeights, read_exam

if TYPE_CHECKING:
    from kerato.models.file import Model
    from kerato.readers.tables.clinical import ClinicalTable

_SCANS_PER_PROCESS = 50


@dataclass(frozen=True)
class Failure:
    source: str
    text: str  # names the file
    exam_key: tuple[object, ...] = field(default=(), repr=False)  # of a sound CUR or PAC file that came alone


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

    spread = partial(map_in_order, jobs=jobs, scheduler=scheduler, items_per_process=_SCANS_PER_PROCESS)
    work = partial(_measure, Path.cwd(), facts.eye, keep_cornea)
    folders, reasons = _Folders(), SharedReasons()

    def outcomes(result: Measured | Failure) -> list[Assessment | Failure]:
        if isinstance(result, Failure):
            return [result]
        scan = result.details
        try:
            assessment = judge(reasons.shared(result), _with_table(facts, clinical_table, scan), models)
        except KeratoError as error:
            return [Failure(scan.source, str(error))]
        return [assessment, *(Failure(*file) for file in scan.damaged)]

    results = []
    for at, result in enumerate(spread(partial(work, date_order), exams, progress=progress)):
        if isinstance(result, Measured):
            folders.add(at, result.details)
        results.append(outcomes(result))
    for order, places in folders.settled_dates():
        for at, result in zip(places, spread(partial(work, order), [exams[at] for at in places]), strict=True):
            results[at] = outcomes(result)
    assessments = [one for one in chain(*results) if isinstance(one, Assessment)]
    failures = [one for one in chain(*results) if isinstance(one, Failure) and not folders.has_exam_of(one)]
    return Batch(_with_fellow_signs(assessments), tuple(failures))


def _measure(
    folder: Path, eye: Eye | None, keep_cornea: bool, date_order: str | None, exam: Exam
) -> Measured | Failure:
    try:
        return measure_scan(read_exam(exam, date_order=date_order, folder=folder), eye, keep_cornea)
    except KeratoError as error:
        return Failure(exam.source, str(error), error.exam_key if isinstance(error, NoHeights) else ())


class _Folders:
    """What the scans of one folder tell about each other."""

    def __init__(self) -> None:
        self._orders: dict[tuple[str, Path], set[str]] = defaultdict(set)
        self._doubtful: dict[tuple[str, Path], list[int]] = defaultdict(list)
        self._exams: set[int] = set()

    def add(self, at: int, scan: ScanDetails) -> None:
        folder = Path(scan.source).parent
        if scan.exam_key:
            self._exams.add(hash((folder, scan.exam_key)))
        if scan.date_order and not scan.simulated:
            self._orders[scan.device, folder].add(scan.date_order)
        elif any(note.code == "ambiguous_date" for note in scan.notes):
            self._doubtful[scan.device, folder].append(at)

    def settled_dates(self) -> list[tuple[str, list[int]]]:
        """As in a table's column, one order of day and month holds for one device's exports."""
        orders = self._orders
        return [(min(orders[group]), places) for group, places in self._doubtful.items() if len(orders[group]) == 1]

    def has_exam_of(self, failure: Failure) -> bool:
        """A trio that lost its suffixes is read file by file, and its CUR and PAC files are then no failures."""
        return hash((Path(failure.source).parent, failure.exam_key)) in self._exams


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
