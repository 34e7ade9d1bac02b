"""Screening from published signs. Joining them by the worst sign is our own rule, with no clinical validation."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from kerato.clinical.stages import ABCD_LIMITS, abcd_stage, known_values, mean_k_d
from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import Note
from kerato.domain.visit import CXL, NO_SURGERY, Clinical

Measures = Mapping[str, float | None]
NOTHING_KNOWN = Clinical()


class ScreeningResult(StrEnum):
    KERATOCONUS_PATTERN = "keratoconus_pattern"
    SUSPECT = "suspect"
    NO_SIGNS = "no_signs"
    INCOMPLETE = "incomplete"

    @property
    def label(self) -> str:
        return self.value.replace("_", " ").capitalize()


@dataclass(frozen=True, slots=True)
class Screening:
    result: ScreeningResult | None  # None for an operated eye
    signs: tuple[Note, ...] = ()
    reasons: tuple[Note, ...] = ()  # what could not be judged, or why nothing was
    caveat: str = ""

    @property
    def label(self) -> str:
        return self.result.label if self.result else "Not screened"


@dataclass(frozen=True)
class _Sign:
    code: str
    measure: str
    suspect: float
    pattern: float
    suspect_includes_limit: bool = True
    pattern_includes_limit: bool = False

    def judge(self, value: float) -> tuple[ScreeningResult, Note] | None:
        size = abs(value) if self.measure == "i_s_d" else value  # a cone can be superior
        known = MEASURES[self.measure]
        for result, limit, included in (
            (ScreeningResult.KERATOCONUS_PATTERN, self.pattern, self.pattern_includes_limit),
            (ScreeningResult.SUSPECT, self.suspect, self.suspect_includes_limit),
        ):
            if size > limit or (included and size == limit):
                rule = f"{'from' if included else 'above'} {limit:g} {known.unit}".strip()
                rule += " either way" if size != value else ""
                return result, Note(self.code, f"{known.label} is {known.show(value)} ({result.label.lower()} {rule}).")
        return None


_SIGNS = (
    _Sign("i_s", "i_s_d", 1.4, 1.8),  # PMC7853137, table 1
    _Sign("mean_k", "km_d", 47.2, 48.7),  # the same
    _Sign("bad_d", "bad_d", 1.6, 3.0, pattern_includes_limit=True),  # arXiv 2501.12531
    _Sign("sib", "cso_sib_d", 0.12, 0.46, suspect_includes_limit=False),  # doi:10.1177/11206721211060139
)
_NEEDED = {"i_s_d": "I-S", "km_d": "mean K", "thinnest_um": "thickness", "abcd_back_radius_mm": "the back surface"}
_FELLOW = Note("fellow_eye", "The fellow eye has keratoconus, and the disease is bilateral.")
_CAVEAT = "No signs does not exclude ectasia, and does not clear an eye for refractive surgery."


def screen(measures: Measures, clinical: Clinical = NOTHING_KNOWN) -> Screening:
    if reason := operated(clinical):
        return Screening(None, reasons=(reason,))
    measures = known_values(measures)
    measures = {**measures, "km_d": mean_k_d(measures)}
    raised = list(_raised(measures, clinical))
    lacking = [words for name, words in _NEEDED.items() if measures.get(name) is None]
    reasons = (Note("not_measured", f"Not measured, so not screened: {', '.join(lacking)}."),) if lacking else ()
    for result in (ScreeningResult.KERATOCONUS_PATTERN, ScreeningResult.SUSPECT):
        if any(level is result for level, _ in raised):
            raised.sort(key=lambda sign: sign[0] is not result)
            return Screening(result, tuple(note for _, note in raised), reasons)
    if lacking:
        return Screening(ScreeningResult.INCOMPLETE, reasons=reasons)
    return Screening(ScreeningResult.NO_SIGNS, caveat=_CAVEAT)


def operated(clinical: Clinical) -> Note | None:
    """Published cut-offs describe untouched corneas. Cross-linking does not count."""
    if clinical.surgery in (NO_SURGERY, CXL) or not (clinical.surgery or clinical.surgery_date):
        return None
    kind = f" ({clinical.surgery})" if clinical.surgery else ""
    return Note("operated", f"The eye has had corneal surgery{kind}, so published signs and grades do not apply.")


def as_of(clinical: Clinical, date: datetime.date | None) -> Clinical:
    """The history without the operations that came after `date`."""
    if date and clinical.surgery_date and clinical.surgery_date > date:
        clinical = replace(clinical, surgery=None, surgery_date=None)
    if date and clinical.cxl_date and clinical.cxl_date > date:
        clinical = replace(clinical, cxl=False, cxl_date=None)
    return clinical


def _raised(measures: Measures, clinical: Clinical) -> Iterator[tuple[ScreeningResult, Note]]:
    for sign in _SIGNS:
        if (value := measures.get(sign.measure)) is not None and (judged := sign.judge(value)):
            yield judged
    for letter, (name, limits) in ABCD_LIMITS.items():
        if stage := abcd_stage(letter, measures):
            known = MEASURES[name]
            text = f"{known.label} is {known.show(measures[name])}, ABCD stage {letter.upper()}{stage}"
            yield ScreeningResult.SUSPECT, Note(f"abcd_{letter}", f"{text} (suspect up to {known.show(limits[0])}).")
    if clinical.fellow_keratoconus:
        yield ScreeningResult.SUSPECT, _FELLOW
