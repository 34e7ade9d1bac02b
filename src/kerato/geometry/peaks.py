"""The largest value of a map within the 8 mm zone, and whether a gap may hide a larger one."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from kerato.geometry.coverage import Coverage, NotMeasurable
from kerato.geometry.zones import ZONE_RADIUS_MM, lattice

_STEP_MM = 0.2
_ZOOM = 6
_ROUNDS = 3  # to 0.001 mm
_MARGIN_MM = 0.25  # the fit is least sure beside a gap
_INTERIOR_MM = 0.65


def find_peak(
    values_at: Callable[[np.ndarray, np.ndarray], np.ndarray], coverages: Sequence[Coverage], slack: float, name: str
) -> tuple[float, float, float]:
    """Value, x and y. Refused if the map rises by more than `slack` toward a gap."""

    def depth_mm(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return reduce(np.minimum, (coverage.depth_mm(x, y) for coverage in coverages))

    for coverage in coverages:
        coverage.require_centre(6, 85)
    zone = lattice(ZONE_RADIUS_MM, _STEP_MM)
    depths = depth_mm(zone.x, zone.y)
    sure = depths > _MARGIN_MM
    x, y = zone.x[sure], zone.y[sure]
    values = values_at(x, y)
    if values.max(initial=-np.inf) >= values.max(where=depths[sure] > _INTERIOR_MM, initial=-np.inf) + slack:
        raise NotMeasurable(f"The {name} lies at the edge of a gap in the scan, and may lie within it.", "peak_in_gap")

    clear_mm = min(ZONE_RADIUS_MM, *(coverage.whole_mm - 2 * _MARGIN_MM for coverage in coverages))
    for zoom in range(_ROUNDS):
        best = values.argmax()
        patch = lattice(_STEP_MM / _ZOOM**zoom, _STEP_MM / _ZOOM ** (zoom + 1)).moved(x[best], y[best])
        if patch.reach_mm > clear_mm:
            inside = np.hypot(patch.x, patch.y) <= ZONE_RADIUS_MM + 1e-9
            patch = patch.where(inside & (depth_mm(patch.x, patch.y) > _MARGIN_MM))
        x, y = patch.x, patch.y
        values = values_at(x, y)
    best = values.argmax()
    return float(values[best]), float(x[best]), float(y[best])
