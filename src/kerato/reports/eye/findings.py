"""An assessed scan in words and rounded numbers, the same for the page and the PDF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kerato.assessment.scans import Assessment
from kerato.assessment.scans.result import ORIGINS_NOTE as ORIGINS_NOTE
from kerato.clinical.grades import Grades
from kerato.clinical.screening import Screening, ScreeningResult
from kerato.domain.catalogue import MEASURES
from kerato.domain.eye import Eye
from kerato.domain.visit import Origin, Visit
from kerato.models.score import Score
from kerato.reports.wording import UNKNOWN, measure, number

# What a specialist reads first, in two groups that stand side by side.
KEY_MEASURES = {
    "Curvature": (
        *("k1_d", "k2_d", "km_d", "kmax_d", "astigmatism_d", "flat_axis_deg", "k1_back_d", "k2_back_d"),
        *("q_front_8mm", "i_s_d", "si_front_d", "si_back_d", "csi_front_d", "csi_back_d"),
    ),
    "Thickness, shape and vision": (
        *("central_um", "thinnest_um", "thinnest_x_mm", "thinnest_y_mm", "thinnest_deviation_back_mm"),
        *("abcd_front_radius_mm", "abcd_back_radius_mm", "volume_mm3", "area_front_mm2", "area_back_mm2"),
        *("coma_rms_um", "spherical_aberration_um", "higher_order_rms_um", "cdva_decimal"),
    ),
}

_TONES = {
    ScreeningResult.KERATOCONUS_PATTERN: "alert",
    ScreeningResult.SUSPECT: "watch",
    ScreeningResult.NO_SIGNS: "good",
}


Measured = Assessment | Visit


@dataclass(frozen=True)
class Findings:
    heading: str
    title: str
    tone: str
    signs: list[str]
    caveat: str
    headlines: list[tuple[str, str, str]]
    grades: list[tuple[str, str]]
    grade_notes: list[str]
    warnings: list[str]
    quality: str


@dataclass(frozen=True)
class MeasureTable:
    header: list[str]
    rows: list[list[str]]


def eye_heading(eye: Eye) -> str:
    return f"{eye.side.capitalize()} eye ({eye})"


def screening_tone(screening: Screening) -> str:
    return _TONES.get(screening.result, "plain") if screening.result else "plain"


def grade_pairs(grades: Grades) -> list[tuple[str, str]]:
    return [
        ("Belin ABCD", grades.abcd.text),
        ("Amsler-Krumeich", str(grades.amsler_krumeich or "not graded")),
        ("RETICS", grades.retics or "not graded"),
    ]


def headlines(measures: Mapping[str, float | None]) -> list[tuple[str, str, str]]:
    def brief(name: str) -> tuple[str, str, str]:
        return MEASURES[name].label, UNKNOWN if measures.get(name) is None else measure(measures[name], name), ""

    keratometry = " / ".join(number(measures.get(name), 1) for name in ("k1_d", "k2_d"))
    return [brief("kmax_d"), ("K1 / K2, D", keratometry, ""), brief("thinnest_um"), brief("i_s_d")]


def findings(scan: Assessment) -> Findings:
    coverage = ", ".join(f"{surface} {share or 0:.0f}%" for surface, share in scan.coverage.items())
    flag = {True: "flagged by the device", False: "passed the device's check", None: "not stated"}[scan.flagged]
    return Findings(
        heading=eye_heading(scan.eye),
        title=scan.screening.label,
        tone=screening_tone(scan.screening),
        signs=[note.text for note in (*scan.screening.signs, *scan.screening.reasons)],
        caveat=scan.screening.caveat,
        headlines=headlines(scan.measures),
        grades=grade_pairs(scan.grades),
        grade_notes=[note.text for note in scan.grades.reasons],
        warnings=[note.text for note in scan.warnings],
        quality=f"Scan quality: {flag}. Coverage of the 8 mm zone: {coverage}. File: {scan.file_name}",
    )


def score_lines(scores: Sequence[Score]) -> list[str]:
    return [
        " ".join([f"{score.model}: {score.summary.rstrip('.')}.", *(note.text for note in score.warnings)])
        for score in scores
    ]


def key_tables(eyes: Sequence[Measured]) -> list[MeasureTable]:
    """A column for each eye given. The right eye comes first."""
    return [_table(title, names, eyes) for title, names in KEY_MEASURES.items()]


def further_tables(eyes: Sequence[Measured]) -> list[MeasureTable]:
    """Every other measure that either eye has, in two halves."""
    shown = {name for names in KEY_MEASURES.values() for name in names}
    known = {name for scan in eyes for name, value in scan.measures.items() if value is not None}
    names = [name for name in MEASURES if name in known - shown]
    half = (len(names) + 1) // 2
    return [_table("Measure", part, eyes) for part in (names[:half], names[half:]) if part]


def _table(title: str, names: Sequence[str], eyes: Sequence[Measured]) -> MeasureTable:
    columns = [_column(scan, names) for scan in eyes]
    rows = [[MEASURES[name].label, *cells] for name, *cells in zip(names, *columns, strict=True)]
    return MeasureTable([title, *(f"{scan.eye.side.capitalize()} ({scan.eye})" for scan in eyes)], rows)


def _column(scan: Measured, names: Sequence[str]) -> list[str]:
    measures = scan.measures
    origins = dict.fromkeys(scan.computed, Origin.COMPUTED) if isinstance(scan, Visit) else scan.origins
    ours = {name for name, origin in origins.items() if origin == Origin.COMPUTED}
    # A figure space keeps unmarked values in line with marked ones.
    return [measure(measures.get(name), name) + ("*" if name in ours else "\u2007") for name in names]
