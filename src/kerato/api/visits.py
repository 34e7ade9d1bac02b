"""From the paths that a user names to visits: tables, Pentacam summary files and scans, in any mix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from kerato.api.inputs import find_inputs, passed_over
from kerato.api.places import Place, as_paths
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, Note
from kerato.domain.ids import one_spelling, twin_ids
from kerato.domain.progress import Progress
from kerato.domain.scan import TRUTH_FILE
from kerato.domain.table import TableAccount, TableOptions
from kerato.domain.visit import Visit
from kerato.readers.scans import Exam
from kerato.readers.tables import NamedBytes, Source, is_summary_file, is_table, open_table
from kerato.readers.tables.clinical import ClinicalTable, read_clinical
from kerato.readers.tables.visits import UnreadRow, read_for_visits, table_visits

if TYPE_CHECKING:
    from kerato.geometry import Cornea

VisitSource: TypeAlias = Place | Iterable[Place] | pd.DataFrame | NamedBytes


@dataclass
class Gathered:
    visits: list[Visit] = field(default_factory=list)
    unread: list[UnreadRow] = field(default_factory=list)  # rows; what could be read of them is in `visits`
    accounts: list[TableAccount] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # whole files
    notes: list[Note] = field(default_factory=list)
    corneas: dict[str, "Cornea"] = field(default_factory=dict)


def gather_visits(
    paths: VisitSource,
    *,
    device: str | None,
    other_devices: bool,
    clinical: Place | None,
    options: TableOptions | None,
    keep_corneas: bool = False,
    outputs: Sequence[Path] = (),
    jobs: int | None,
    progress: Progress,
) -> Gathered:
    """A file that fails costs only itself. Without `other_devices`, a file that contradicts `device` fails."""
    in_memory: list[Source] = [paths] if isinstance(paths, pd.DataFrame | NamedBytes) else []
    named = [] if in_memory else as_paths(paths)  # type: ignore[arg-type]
    options = options or TableOptions()
    gathered = Gathered()
    exams, files = _sort_files(named, None if clinical is None else Path(clinical), outputs, gathered.notes)
    tables = [*in_memory, *files]
    several = len(tables) + (clinical is not None) > 1
    book = None if clinical is None else read_clinical(clinical, options, secondary=several)
    for source in tables:
        try:
            table = read_for_visits(open_table(source, options, secondary=several))
            read = table_visits(table, device, strict=not other_devices)
        except KeratoError as error:
            gathered.failures.append(str(error))
            continue
        visits = [*read.visits, *(row.visit for row in read.left_out if row.visit)]
        gathered.visits += map(book.apply, visits) if book else visits
        gathered.unread += read.left_out
        gathered.accounts.append(read.table.account)
        if not read.visits:
            problems = [problem.text for problem in read.table.problems[:3]]
            gathered.failures.append(" ".join([f"{read.table.source} has no usable row.", *problems]))
    if exams:
        _add_scans(gathered, exams, device, other_devices, book, options, keep_corneas, jobs, progress)
    if exams or len(tables) > 1:
        _join_twins(gathered)
    if not any(visit.measures for visit in gathered.visits):
        causes = gathered.failures or [f"No visit with a measure was found in {', '.join(map(str, named))}."]
        raise KeratoError("\n".join([*causes[:20], *(note.text for note in gathered.notes[:20])]))
    if book:
        gathered.accounts.append(book.account)
        gathered.notes += book.unmatched()
    return gathered


def _join_twins(gathered: Gathered) -> None:
    """Each table has done so for its own ids."""
    visits = gathered.visits
    if twins := sorted(twin_ids({visit.patient for visit in visits if visit.patient})):
        spelling, notes = one_spelling(twins, ((visit.patient, visit.birth_date, visit.sex) for visit in visits))

        def respelled(found: list[Any]) -> list[Any]:
            return [replace(each, patient=spelling.get(each.patient, each.patient)) for each in found]

        gathered.visits, gathered.unread = respelled(visits), respelled(gathered.unread)
        gathered.notes += notes


def _sort_files(
    named: list[Path], clinical: Path | None, outputs: Sequence[Path], notes: list[Note]
) -> tuple[list[Exam], list[list[Path]]]:
    """The scans, and the tables. Summary files are one table, since each holds some columns of the same exams."""
    exams, others = find_inputs(named, clinical, outputs)
    any_scans, summaries, tables = bool(exams), [], []
    for path in others:
        if path not in named and (path.name == TRUTH_FILE or path.name.startswith(".")):
            continue
        if not path.is_file():
            tables += [[path]] * (path in named)  # a pipe can be read only once
        elif is_summary_file(path):
            summaries.append(path)
        elif path in named or (not any_scans and is_table(path)):
            tables.append([path])
        elif path.suffix.casefold() == ".csv" and not is_table(path):
            exams.append(Exam(str(path), (path,)))  # perhaps a damaged scan, which fails with its own reason
        else:
            notes.append(passed_over(path, "Name a table to have it read."))
    return exams, [*tables, *([summaries] if summaries else [])]


def _add_scans(
    gathered: Gathered,
    exams: list[Exam],
    device: str | None,
    other_devices: bool,
    book: ClinicalTable | None,
    options: TableOptions,
    keep_corneas: bool,
    jobs: int | None,
    progress: Progress,
) -> None:
    from kerato.assessment.scans import ScanFacts, assess_exams  # a table alone needs no geometry

    named = None if device is None else parse_device(device)
    batch = assess_exams(
        exams,
        facts=ScanFacts(device=None if other_devices else named),
        cso_device=named if other_devices else None,
        spool=True,
        clinical_table=book,
        date_order=options.date_order,
        keep_cornea=keep_corneas,
        jobs=jobs,
        progress=progress,
    )
    gathered.failures += [failure.text for failure in batch.failures]
    for scan in batch.assessments:
        try:
            visit = scan.to_visit()
        except KeratoError as error:
            gathered.failures.append(str(error))
            continue
        gathered.visits.append(visit)
        if scan.cornea:
            gathered.corneas[visit.source] = scan.cornea
