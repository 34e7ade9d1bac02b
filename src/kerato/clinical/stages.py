"""What screening and grading both read from the measures."""

import math
from collections.abc import Mapping

# Belin and Duncan 2016. A value above the first limit is stage 0, above the second stage 1, and so on to 4.
ABCD_LIMITS = {
    "a": ("abcd_front_radius_mm", (7.25, 7.05, 6.35, 6.15)),
    "b": ("abcd_back_radius_mm", (5.90, 5.70, 5.15, 4.95)),
    "c": ("thinnest_um", (490, 450, 400, 300)),
}


def known_values(measures: Mapping[str, float | None]) -> dict[str, float]:
    """A table's NaN passes no cut-off, and so would read as healthy."""
    return {name: value for name, value in measures.items() if value is not None and not math.isnan(value)}


def abcd_stage(letter: str, measures: Mapping[str, float | None]) -> int | None:
    name, limits = ABCD_LIMITS[letter]
    value = measures.get(name)
    return None if value is None else sum(bool(value <= limit) for limit in limits)


def mean_k_d(measures: Mapping[str, float | None]) -> float | None:
    mean, flat, steep = (measures.get(name) for name in ("km_d", "k1_d", "k2_d"))
    return mean if mean is not None or flat is None or steep is None else (flat + steep) / 2
