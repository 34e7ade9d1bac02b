"""RETICS, Amsler-Krumeich and Belin ABCD."""

import datetime
import math
from dataclasses import dataclass, replace

from kerato.clinical.screening import NOTHING_KNOWN, Measures, ScreeningResult, as_of, operated, screen
from kerato.clinical.stages import ABCD_LIMITS, abcd_stage, known_values, mean_k_d
from kerato.domain.errors import Note
from kerato.domain.visit import Clinical

_RETICS = (("I", 0.9), ("II", 0.6), ("III", 0.4), ("IV", 0.2))  # Vega-Estrada, Alió et al.: the lowest CDVA of each
_ABCD_ACUITY = (1.0, 0.5, 0.2, 0.05)
_NOT_KERATOCONUS = Note("not_keratoconus", "RETICS and Amsler-Krumeich grade only an eye that has keratoconus.")
_NO_ACUITY = Note("no_acuity", "RETICS and ABCD's D need acuity with spectacles (CDVA).")


@dataclass(frozen=True, slots=True)
class Abcd:
    a: int | None = None
    b: int | None = None
    c: int | None = None
    d: int | None = None

    @property
    def text(self) -> str:
        stages = zip("ABCD", (self.a, self.b, self.c, self.d), strict=True)
        return " ".join(f"{letter}{'–' if stage is None else stage}" for letter, stage in stages)


@dataclass(frozen=True, slots=True)
class Grades:
    retics: str | None = None
    amsler_krumeich: int | None = None
    abcd: Abcd = Abcd()
    reasons: tuple[Note, ...] = ()  # why a grade is absent, or what it was given without


def grade(measures: Measures, clinical: Clinical = NOTHING_KNOWN) -> Grades:
    if reason := operated(clinical):
        return Grades(reasons=(reason,))
    measures = known_values(measures)
    cdva = measures.get("cdva_decimal")
    acuity_stage = None if cdva is None else sum(bool(_as_charted(cdva) < limit) for limit in _ABCD_ACUITY)
    a, b, c = (abcd_stage(letter, measures) for letter in ABCD_LIMITS)
    abcd = Abcd(a, b, c, acuity_stage)
    reasons: tuple[Note, ...] = (_NO_ACUITY,) if cdva is None else ()
    if not has_keratoconus(measures, clinical):
        return Grades(abcd=abcd, reasons=(_NOT_KERATOCONUS, *reasons))

    criteria = _amsler_criteria(measures, clinical)
    if lacking := [name for name, stage in criteria.items() if stage is None]:
        reasons += (Note("criteria_missing", f"Amsler-Krumeich criteria not known: {', '.join(lacking)}."),)
    amsler = max(filter(None, criteria.values()), default=None)
    if amsler == 1 and criteria["mean K"] is None:
        amsler = None  # the other criteria alone cannot tell grade 1 from the rest
    return Grades(None if cdva is None else retics_grade(cdva), amsler, abcd, reasons)


def has_keratoconus(measures: Measures, clinical: Clinical) -> bool:
    """By diagnosis or by pattern."""
    return bool(clinical.keratoconus) or screen(measures, clinical).result is ScreeningResult.KERATOCONUS_PATTERN


def with_diagnosis(measures: Measures, clinical: Clinical, date: datetime.date | None) -> Clinical:
    """As models take it: a pattern on that day counts as a diagnosis."""
    return replace(clinical, keratoconus=True) if has_keratoconus(measures, as_of(clinical, date)) else clinical


def retics_grade(cdva_decimal: float) -> str:
    return next((name for name, lowest in _RETICS if _as_charted(cdva_decimal) >= lowest), "Plus")


def _as_charted(cdva_decimal: float) -> float:
    """LogMAR 0.4 converts to 0.398 and 0.7 to 0.1995, yet they are the chart's 0.4 and 0.2 lines."""
    on_a_line = cdva_decimal > 0 and abs(math.remainder(math.log10(cdva_decimal), 0.1)) < 5e-4
    return round(cdva_decimal, 2 if on_a_line else 9)


def _amsler_criteria(measures: Measures, clinical: Clinical) -> dict[str, int | None]:
    """The grade that each criterion calls for; the worst decides (recalled)."""
    mean_k, thinnest = mean_k_d(measures), measures.get("thinnest_um")
    return {
        "mean K": None if mean_k is None else 1 + sum(bool(mean_k > limit) for limit in (48, 53, 55)),
        "thinnest": None if thinnest is None else 4 if thinnest < 200 else 3 if thinnest <= 400 else 1,
        "refraction due to the cone": _refraction_grade(measures, clinical),
        "central scar": None if clinical.scar is None else 4 if clinical.scar else 1,
    }


def _refraction_grade(measures: Measures, clinical: Clinical) -> int | None:
    if clinical.refraction_from_cone is False:
        return 1
    sphere, cylinder = measures.get("sphere_d"), measures.get("cylinder_d")
    if not clinical.refraction_from_cone or (sphere is None and cylinder is None):
        return None
    # Myopia is that of the least myopic meridian, so that plus and minus cylinder notation agree.
    myopia = 0 if sphere is None else -sphere - max(cylinder or 0, 0)
    worst = max(myopia, abs(cylinder or 0))
    return 1 if worst < 5 else 2 if worst < 8 else 3
