"""Units that headers state, and how they turn into the catalogue's."""

from dataclasses import dataclass
from typing import Any

from kerato.domain.catalogue import MEASURES
from kerato.domain.words import vocabulary

FRONT_D_MM = 337.5  # power times radius, for the keratometric index 1.3375
BACK_D_MM = -40.0  # from cornea (1.376) to aqueous (1.336)

UNIT_WORDS = vocabulary(
    {
        "D": "d, dpt, dioptre, dioptres, diopter, diopters, dioptrien",
        "mm": "mm, millimetres, millimeters",
        "µm": "um, u, micron, microns, micrometres, micrometers, mum",
        "mm²": "mm2",
        "mm³": "mm3",
        "°": "deg, degree, degrees",
        "%": "percent, pct",
        "years": "y, yr, yrs, year, years, jahre, años",
        "months": "months, mo",
    }
)

_FACTORS = {("mm", "µm"): 1000.0, ("µm", "mm"): 0.001, ("months", "years"): 1 / 12}
_RECIPROCALS = {
    **{(name, "mm"): FRONT_D_MM for name in ("k1_d", "k2_d", "km_d", "kmax_d")},
    **{(name, "mm"): BACK_D_MM for name in ("k1_back_d", "k2_back_d", "km_back_d")},
    ("abcd_front_radius_mm", "D"): FRONT_D_MM,
    ("abcd_back_radius_mm", "D"): BACK_D_MM,
}


@dataclass(frozen=True)
class Conversion:
    text: str
    constant: float
    reciprocal: bool = False

    def __call__(self, values: Any) -> Any:
        # Rounding keeps 0.49 mm at exactly 490 µm, which is the edge of a grade.
        return self.constant / values if self.reciprocal else (self.constant * values).round(10)


def conversion(name: str, unit: str) -> Conversion | None:
    ours = MEASURES[name].unit
    if constant := _RECIPROCALS.get((name, unit)):
        return Conversion(f"{unit} to {ours}, as {constant:g} / value", constant, reciprocal=True)
    if constant := _FACTORS.get((unit, ours)):
        return Conversion(f"{unit} to {ours}", constant)
    return None
