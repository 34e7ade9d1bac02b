"""Every map on one grid, so that the change between two scans is a subtraction."""

import numpy as np

from kerato.domain.scan import SquareGrid
from kerato.geometry.best_fit import reference_sphere
from kerato.geometry.cornea import Cornea
from kerato.geometry.coverage import RASTER, resampled
from kerato.geometry.curvature import POWER_D_MM, axial, gaussian, tangential
from kerato.geometry.surface import FIT_RADIUS_MM

_GRID = SquareGrid.centred(FIT_RADIUS_MM, 0.1)
_CURVATURE_MARGIN_MM = 0.25  # a polynomial's curvature swings at the edge of its data
MAP_AXIS_MM = np.array(_GRID.x_mm)


def corneal_maps(cornea: Cornea) -> dict[str, np.ndarray]:
    """Arrays indexed [y, x] along MAP_AXIS_MM, NaN where not measured. Elevation is positive toward the camera."""
    x, y = _GRID.positions()
    inside = np.hypot(x, y) <= FIT_RADIUS_MM + 1e-9
    x, y = x[inside], y[inside]
    values = {}
    for side in ("front", "back") if cornea.back else ("front",):
        surface = cornea.surface(side)
        sure = surface.coverage.depth_mm(x, y) > _CURVATURE_MARGIN_MM
        sure &= np.hypot(x, y) <= FIT_RADIUS_MM - _CURVATURE_MARGIN_MM
        for kind in (axial, tangential, gaussian):
            values[f"{kind.__name__}_{side}_d"] = np.where(sure, POWER_D_MM[side] * kind(surface, x, y), np.nan)
        values[f"height_{side}_mm"] = height = surface.height(x, y)
        values[f"elevation_{side}_um"] = 1000 * (reference_sphere(surface).height(x, y) - height)
    if cornea.back:
        values["thickness_um"] = cornea.thickness_um(x, y)
    if cornea.epithelium_um is not None:
        values["epithelium_um"] = resampled(RASTER, cornea.epithelium_um, _GRID)[inside]

    maps = {name: np.full(inside.shape, np.nan) for name in values}
    for name, filled in maps.items():
        filled[inside] = values[name]
    return maps
