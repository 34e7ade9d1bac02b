"""Assessments as a clinician reads them in a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.table import Table
from rich.text import Text

from kerato.assessment.scans import Assessment
from kerato.assessment.scans.result import ORIGINS_NOTE
from kerato.cli.console import console
from kerato.clinical.screening import ScreeningResult
from kerato.domain.catalogue import MEASURES
from kerato.domain.dates import show_date
from kerato.domain.device import device_label
from kerato.domain.visit import Origin

_MOST_IN_FULL = 12
_MOST_LISTED = 200
_STYLES = {
    ScreeningResult.KERATOCONUS_PATTERN: "bold red",
    ScreeningResult.SUSPECT: "bold yellow",
    ScreeningResult.NO_SIGNS: "bold green",
}
_LINES = {
    "Front": ("k1_d", "k2_d", "flat_axis_deg", "kmax_d", "i_s_d", "q_front_8mm"),
    "Back": ("k1_back_d", "k2_back_d", "csi_back_d"),
    "Thickness": ("central_um", "thinnest_um", "thinnest_deviation_back_mm"),
}
_IF_KNOWN = {"Epithelium": ("epithelium_central_um", "epithelium_min_um"), "Given": ("age_years", "cdva_decimal")}


def show_assessments(assessments: Sequence[Assessment]) -> None:
    screen, counts, simulated, caveats = console(), Counter[str](), 0, set()
    for assessment in assessments:
        counts[assessment.screening.label.lower()] += 1
        simulated += assessment.simulated
        caveats.add(assessment.screening.caveat)
    if len(assessments) <= _MOST_IN_FULL:
        for assessment in assessments:
            screen.print(_heading(assessment), style="bold", soft_wrap=True)
            screen.print(assessment.source, style="dim", soft_wrap=True)
            screen.print(_details(assessment), "")
        for line in _absent_eyes(assessments):
            screen.print(line, soft_wrap=True)
        screen.print(ORIGINS_NOTE)
    else:
        screen.print(_listing(assessments[:_MOST_LISTED]))
        if len(assessments) > _MOST_LISTED:
            screen.print(f"The first {_MOST_LISTED} are shown. --table and --json hold them all.")
        for caveat in caveats - {""}:
            screen.print(caveat)
    if len(assessments) > 1:
        total = f"{len(assessments):,} scans{f' ({simulated:,} simulated)' if simulated else ''}"
        screen.print(f"{total}: {', '.join(f'{count:,} {label}' for label, count in counts.most_common())}.")


def _absent_eyes(assessments: Sequence[Assessment]) -> Iterator[str]:
    """Among several scans, only a patient id shows that an eye has no fellow."""
    seen = dict.fromkeys((one.patient, one.eye) for one in assessments if one.patient or len(assessments) == 1)
    for patient, eye in seen:
        if (patient, eye.fellow) not in seen:
            whose = f", patient {patient}" if patient else ""
            yield f"{eye.fellow} ({eye.fellow.side} eye){whose}: not measured."


def _heading(assessment: Assessment) -> str:
    parts = (
        f"{assessment.eye} ({assessment.eye.side} eye)",
        assessment.patient and f"patient {assessment.patient}",
        device_label(assessment.device),
        show_date(assessment.date) if assessment.date else None,
    )
    return ", ".join(filter(None, parts))


def _result(assessment: Assessment) -> Text:
    screening = assessment.screening
    return Text(screening.label, _STYLES.get(screening.result, "bold") if screening.result else "bold")


def _details(assessment: Assessment) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    for title, lines in _sections(assessment):
        for at, line in enumerate(lines):
            grid.add_row("" if at else f"  {title}", line)
    return grid


def _sections(assessment: Assessment) -> Iterator[tuple[str, Sequence[str | Text]]]:
    screening, grades = assessment.screening, assessment.grades
    measures, origins = assessment.measures, assessment.origins

    def shown(name: str) -> str:
        mark = "*" if origins.get(name) == Origin.COMPUTED else ""
        return f"{MEASURES[name].label} {MEASURES[name].show(measures[name])}{mark}"

    findings = [note.text for note in (*screening.signs, *screening.reasons)]
    yield "Screening", [_result(assessment), *findings, *filter(None, [screening.caveat])]
    if screening.result:
        named = (("RETICS", grades.retics), ("Amsler-Krumeich", grades.amsler_krumeich), ("ABCD", grades.abcd.text))
        given = " | ".join(f"{name} {value}" for name, value in named if value)
        yield "Grades", [given, *(Text(note.text, "dim") for note in grades.reasons)]
    for title, names in _LINES.items():
        yield title, [" | ".join(map(shown, names[at : at + 3])) for at in range(0, len(names), 3)]
    for title, names in _IF_KNOWN.items():
        if known := [name for name in names if measures[name] is not None]:
            yield title, [" | ".join(map(shown, known))]
    for score in assessment.scores:
        yield "Score", [f"{score.model}: {score.summary}", *(note.text for note in score.warnings)]
    yield "Warnings", [Text(note.text, "yellow") for note in assessment.warnings]


def _listing(assessments: Sequence[Assessment]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("File", overflow="fold")
    for header in ("Eye", "Screening", "Kmax", "Thinnest", "Warnings"):
        table.add_column(header, no_wrap=True)
    for score in assessments[0].scores:
        table.add_column(score.model)
    for assessment in assessments:
        measures = assessment.measures
        table.add_row(
            assessment.file_name,
            assessment.eye,
            _result(assessment),
            *(MEASURES[name].show(measures[name]) for name in ("kmax_d", "thinnest_um")),
            str(sum(note.code != "simulated" for note in assessment.warnings) or ""),
            *(score.summary for score in assessment.scores),
        )
    return table
