"""`kerato analyze`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from kerato.api.inputs import find_inputs, passed_over
from kerato.api.places import Place, as_paths
from kerato.assessment.scans import Assessment, Failure, ScanFacts, assess_exams
from kerato.assessment.scans.assess import GIVE_THE_EYE
from kerato.domain.acuity import DECIMAL, from_logmar, parse_acuity
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.eye import parse_eye, parse_sex
from kerato.domain.files import check_places, write_whole
from kerato.domain.listing import Listing
from kerato.domain.mapped import Mapped
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import TRUTH_FILE
from kerato.domain.table import TableAccount, TableOptions
from kerato.geometry import solid_mesh
from kerato.readers.scans import Exam
from kerato.reports.spreadsheet import check_table_path, write_table

if TYPE_CHECKING:
    from kerato.models.file import Model
    from kerato.readers.tables.clinical import ClinicalTable

MOST_IN_REPORT = 40
_SUFFIXES = {"report": (".html", ".pdf"), "mesh": (".stl", ".obj", ".ply", ".glb", ".off")}


@dataclass(frozen=True)
class Analysis(Listing[Assessment]):
    assessments: Sequence[Assessment]
    failures: tuple[Failure, ...] = ()
    notes: tuple[Note, ...] = ()
    clinical_account: TableAccount | None = None

    def to_json(self) -> Sequence[Assessment]:
        return self.assessments


def analyze(
    paths: Place | Iterable[Place],
    *,
    eye: str | None = None,
    device: str | None = None,
    age: float | None = None,
    sex: str | None = None,
    cdva: str | float | None = None,
    logmar: float | None = None,
    clinical: Place | None = None,
    model: Place | Iterable[Place] = (),
    report: Place | None = None,
    mesh: Place | None = None,
    table: Place | None = None,
    table_options: TableOptions | None = None,
    full_paths: bool = False,
    spool: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Analysis:
    """Measure, screen, grade and score the scans in files and folders.

    A file that fails is listed in `failures`, and the rest go on. If none succeeds, a KeratoError is raised.
    With `spool`, the results of a large batch stay in a temporary file, and each is read as it is asked for.
    """
    named = as_paths(paths)
    wanted = {"report": report, "mesh": mesh, "table": table}
    outputs = {option: Path(path) for option, path in wanted.items() if path is not None}
    for option, path in outputs.items():
        if option == "table":
            check_table_path(path)
        elif path.suffix.lower() not in _SUFFIXES[option]:
            raise KeratoError(f"--{option} is '{path}'. Its name must end in {' or '.join(_SUFFIXES[option])}.")
    check_places(*outputs.values(), force=force)
    facts = _facts(eye, device, age, sex, cdva, logmar)
    exams, strays, notes = _gather(named, None if clinical is None else Path(clinical), list(outputs.values()))

    of_one = {"eye": eye, "age": age, "sex": sex, "cdva": cdva, "logmar": logmar, "mesh": mesh}
    if len(exams) > 1 and (given := [f"--{option}" for option, value in of_one.items() if value is not None]):
        raise KeratoError(
            f"{' and '.join(given)} can describe one eye only, and {len(exams)} scans were found. "
            "Name one scan, or give each eye's details in a --clinical table."
        )
    if report is not None and len(exams) > MOST_IN_REPORT:
        raise KeratoError(f"A report holds up to {MOST_IN_REPORT} scans, and {len(exams)} were found. Use --table.")

    book = None if clinical is None else _clinical_table(Path(clinical), table_options)
    batch = assess_exams(
        exams + strays,
        facts=facts,
        clinical_table=book,
        models=[_model(path) for path in as_paths(model)],
        date_order=table_options.date_order if table_options else None,
        full_paths=full_paths,
        spool=spool,
        keep_cornea=len(exams) <= MOST_IN_REPORT,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    if not batch.assessments:
        reasons = [failure.text for failure in batch.failures] or [
            f"No scan was found in {', '.join(map(str, named))}."
        ]
        if len(exams) == 1:
            reasons = [text.replace(GIVE_THE_EYE, "Give --eye OD or --eye OS.") for text in reasons]
        raise KeratoError("\n".join([*reasons, *(note.text for note in notes)]))
    _write(batch.assessments, outputs)
    if book is not None:
        notes += book.unmatched()
    return Analysis(batch.assessments, batch.failures, (*notes, *batch.notes), book.account if book else None)


def _facts(
    eye: str | None, device: str | None, age: float | None, sex: str | None, cdva: object, logmar: float | None
) -> ScanFacts:
    if cdva is not None and logmar is not None:
        raise KeratoError("--cdva and --logmar both give the acuity. Keep one.")
    measures = {} if age is None else {"age_years": float(age)}
    if cdva is not None:
        measures["cdva_decimal"] = parse_acuity(str(cdva), DECIMAL)
    elif logmar is not None:
        measures["cdva_decimal"] = from_logmar(logmar)
    return ScanFacts(
        eye=None if eye is None else parse_eye(eye),
        device=None if device is None else parse_device(device),
        sex=None if sex is None else parse_sex(sex),
        measures=measures,
    )


def _gather(named: list[Path], clinical: Path | None, outputs: list[Path]) -> tuple[list[Exam], list[Exam], list[Note]]:
    """The scans; the files that should have been scans, each of which will fail; and a note for each other file."""
    (exams, others), outright = find_inputs(named, clinical, outputs), set(named)
    strays, notes = [], []
    for path in others:
        if path == clinical:
            continue
        if path in outright or (path.suffix.lower() == ".csv" and path.name[0] != "." and path.name != TRUTH_FILE):
            strays.append(Exam(str(path), (path,)))
        else:
            notes.append(passed_over(path))
    return exams, strays, notes


def _clinical_table(path: Path, options: TableOptions | None) -> "ClinicalTable":
    from kerato.readers.tables.clinical import read_clinical

    return read_clinical(path, options)


def _model(path: Path) -> "Model":
    from kerato.models.file import load_model

    return load_model(str(path))


def _write(assessments: Sequence[Assessment], outputs: dict[str, Path]) -> None:
    """The mesh comes first, as the one output that a scan can deny."""
    if (path := outputs.get("mesh")) and (cornea := assessments[0].cornea):
        try:
            solid = solid_mesh(cornea)
        except KeratoError as error:
            raise KeratoError(located(f"no mesh can be made. {error}", file=assessments[0].source)) from None
        write_whole(path, cast("str | bytes", solid.export(file_type=path.suffix[1:].lower())))
    if path := outputs.get("report"):
        from kerato.reports.eye.report import html_report, pdf_report

        write_whole(path, (pdf_report if path.suffix.lower() == ".pdf" else html_report)(assessments))
    if path := outputs.get("table"):
        write_table(path, Mapped(Assessment.to_row, assessments))
