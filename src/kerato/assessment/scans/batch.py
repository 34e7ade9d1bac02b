"""Many exams at once. One that fails costs only itself."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.assessment.scans.assess import NO_FACTS, judge, shows_keratoconus
from kerato.assessment.scans.facts import ScanFacts
from kerato.assessment.scans.measured import InMemory, Measured, measure_scan
from kerato.assessment.scans.result import Assessment
from kerato.clinical.screening import as_of, screen
from kerato.domain.device import PHOENIX, Device
from kerato.domain.errors import KeratoError, Note
from kerato.domain.eye import Eye
from kerato.domain.mapped import Mapped
from kerato.domain.phrases import counted
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import ScanDetails
from kerato.domain.workers import map_in_order
from kerato.readers.scans import Exam, NoHeights, read_exam

if TYPE_CHECKING:
    from kerato.assessment.scans.spool import Spool
    from kerato.models.file import Model
    from kerato.readers.tables.clinical import ClinicalTable

_SCANS_PER_PROCESS = 50
_LISTED = 3


@dataclass(frozen=True)
class Failure:
    source: str
    text: str  # names the file
    exam_key: tuple[object, ...] = field(default=(), repr=False)  # of a sound CUR or PAC file that came alone


@dataclass(frozen=True)
class Batch:
    assessments: Sequence[Assessment]
    failures: tuple[Failure, ...]
    notes: tuple[Note, ...]


def assess_exams(
    exams: Sequence[Exam],
    *,
    facts: ScanFacts = NO_FACTS,
    clinical_table: "ClinicalTable | None" = None,
    models: Sequence["Model"] = (),
    date_order: str | None = None,
    cso_device: Device | None = None,
    full_paths: bool = False,
    keep_cornea: bool = False,
    spool: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Batch:
    """Maps are dropped as each scan is measured, unless `keep_cornea` asks for the surfaces to draw from.

    No result is final before the last scan, which may be a fellow eye or settle a date. With `spool` they wait on disk.
    `cso_device` names the device of Phoenix exports that do not show theirs, and fails no other scan.
    """
    spread = partial(map_in_order, jobs=jobs, scheduler=scheduler, items_per_process=_SCANS_PER_PROCESS)
    work = partial(_measure, Path.cwd(), facts.eye, keep_cornea)
    spooled = spool and not keep_cornea
    held, folders = _spool(len(exams)) if spooled else InMemory(), _Folders()
    sound, failed = bytearray(len(exams)), dict[int, list[Failure]]()
    with_keratoconus: dict[int, tuple[str, bool, Eye]] = {}

    def judged(measured: Measured, models: Sequence["Model"] = ()) -> Assessment:
        given = _with_table(facts, clinical_table, measured.details)
        if measured.details.device == PHOENIX and given.device is None:
            given = replace(given, device=cso_device)
        return judge(measured, given, models)

    def record(at: int, result: Measured | Failure) -> None:
        sound[at] = False
        failed.pop(at, None)
        with_keratoconus.pop(at, None)
        if isinstance(result, Failure):
            failed[at] = [result]
            return
        try:
            one = judged(result)
        except KeratoError as error:
            failed[at] = [Failure(result.details.source, str(error))]
            return
        held[at], sound[at] = result, True
        if result.details.damaged:
            failed[at] = [Failure(*file) for file in result.details.damaged]
        if one.patient and shows_keratoconus(one):  # only a patient id makes two eyes fellows
            with_keratoconus[at] = one.patient, one.simulated, one.eye

    for at, result in enumerate(spread(partial(work, date_order), exams, progress=progress)):
        if isinstance(result, Measured):
            folders.add(at, result.details)
        record(at, result)
    for order, places in folders.settled_dates():
        for at, result in zip(places, spread(partial(work, order), [exams[at] for at in places]), strict=True):
            record(at, result)
    affected = set(with_keratoconus.values())

    def final(at: int) -> Assessment:
        one = judged(held[at], models)
        one = replace(one, nameless_source=None) if full_paths else one
        return _with_fellow_sign(one) if (one.patient, one.simulated, one.eye.fellow) in affected else one

    assessments = Mapped(final, array("q", compress(range(len(exams)), sound)))
    failures = tuple(one for at in sorted(failed) for one in failed[at] if not folders.has_exam_of(one))
    return Batch(assessments if spooled else tuple(assessments), failures, _copies_noted(exams, folders.copies))


def _copies_noted(exams: Sequence[Exam], copies: dict[int, int]) -> tuple[Note, ...]:
    pairs = [f"{exams[at].source} repeats {exams[first].source}" for at, first in islice(copies.items(), _LISTED)]
    text = f"The results include {counted(len(copies), 'repeated export')} of the same exam: {'; '.join(pairs)}"
    return (Note("copies", f"{text}{' and more' * (len(copies) > _LISTED)}."),) if copies else ()


def _spool(places: int) -> "Spool":
    from kerato.assessment.scans.spool import Spool  # its libraries are slow to load

    return Spool(places)


def _measure(
    folder: Path, eye: Eye | None, keep_cornea: bool, date_order: str | None, exam: Exam
) -> Measured | Failure:
    try:
        return measure_scan(read_exam(exam, date_order=date_order, folder=folder), eye, keep_cornea)
    except KeratoError as error:
        return Failure(exam.source, str(error), error.exam_key if isinstance(error, NoHeights) else ())


class _Folders:
    """What the scans of a batch tell about each other."""

    def __init__(self) -> None:
        self._orders: dict[tuple[str, Path], set[str]] = defaultdict(set)
        self._doubtful: dict[tuple[str, Path], list[int]] = defaultdict(list)
        self._exams: dict[int, int] = {}
        self.copies: dict[int, int] = {}  # the place of each later copy of an exam, and of the first

    def add(self, at: int, scan: ScanDetails) -> None:
        folder = Path(scan.source).parent
        if scan.exam_key and (first := self._exams.setdefault(hash(scan.exam_key), at)) != at and scan.time:
            self.copies[at] = first
        if scan.date_order and not scan.simulated:
            self._orders[scan.device, folder].add(scan.date_order)
        elif any(note.code == "ambiguous_date" for note in scan.notes):
            self._doubtful[scan.device, folder].append(at)

    def settled_dates(self) -> list[tuple[str, list[int]]]:
        """As in a table's column, one order of day and month holds for one device's exports."""
        orders = self._orders
        return [(min(orders[group]), places) for group, places in self._doubtful.items() if len(orders[group]) == 1]

    def has_exam_of(self, failure: Failure) -> bool:
        """A trio that lost its suffixes or was split between folders is read file by file, and is no failure."""
        return hash(failure.exam_key) in self._exams


def _with_table(facts: ScanFacts, table: "ClinicalTable | None", scan: ScanDetails) -> ScanFacts:
    if table is None:
        return facts
    files = (*scan.files, scan.nameless_source or scan.source)  # a table that Kerato wrote holds the latter
    record = table.lookup(files=files, patient=scan.patient or facts.patient, eye=scan.eye or facts.eye, date=scan.date)
    if record is None:
        return facts
    in_table = ScanFacts(**{part.name: getattr(record, part.name) for part in fields(ScanFacts)})
    return in_table.joined(facts, scan.source)


def _with_fellow_sign(one: Assessment) -> Assessment:
    clinical = replace(one.clinical, fellow_keratoconus=True)
    return replace(one, clinical=clinical, screening=screen(one.measures, as_of(clinical, one.date)))
