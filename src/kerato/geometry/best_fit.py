"""Spheres and conics fitted to a zone of a surface."""

from dataclasses import dataclass

import numpy as np

from kerato.geometry.cornea import Cornea
from kerato.geometry.surface import Surface
from kerato.geometry.zones import ZONE_RADIUS_MM, Zone, disc

_CONIC_STEPS = 5
_SETTLED = 1e-4  # the next step in Q would be a hundred times smaller
# Down to this coverage, the surface continued across a gap is truer than a fit that leaves the gap out.
_BRIDGED_PERCENT = 90


@dataclass(frozen=True)
class Sphere:
    centre_mm: tuple[float, float, float]
    radius_mm: float

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        centre_x, centre_y, centre_z = self.centre_mm
        square = self.radius_mm**2 - (x - centre_x) ** 2 - (y - centre_y) ** 2
        return centre_z - np.sqrt(np.where(square > 0, square, np.nan))


def reference_sphere(surface: Surface) -> Sphere:
    """The floating 8 mm best-fit sphere, which elevation is measured from."""
    zone = disc(ZONE_RADIUS_MM)
    bridged = surface.coverage.percent >= _BRIDGED_PERCENT
    return _fit_sphere(surface, zone if bridged else zone.where(surface.covers(zone.x, zone.y)))


def reference_radius(cornea: Cornea, side: str) -> tuple[float]:
    cornea.surface(side).coverage.require_centre(8, 80)
    return (reference_sphere(cornea.surface(side)).radius_mm,)


def radius_at_thinnest(cornea: Cornea, side: str) -> tuple[float]:
    """Belin's A or B."""
    surface, zone = cornea.surface(side), disc(1.5, 6, 24).moved(*cornea.shortest_segment.front[:2])
    surface.coverage.require(zone, _BRIDGED_PERCENT, "the 3 mm zone around the thinnest point")
    return (_fit_sphere(surface, zone).radius_mm,)


def asphericity(cornea: Cornea, side: str, diameter_mm: float) -> tuple[float]:
    """Q of the conic about the vertex normal that best fits the heights, by Gauss-Newton."""
    cornea.surface(side).coverage.require_centre(diameter_mm, 97)  # Q rests on the rim
    zone = disc(diameter_mm / 2)
    z, square, level = cornea.depth_mm(side, zone.x, zone.y), zone.x**2 + zone.y**2, np.ones_like(zone.x)
    _, half_curvature, _ = _least_squares(zone, [level, square, square**2], z)
    curvature, shape = 2 * half_curvature, 0.0
    for _ in range(_CONIC_STEPS):
        root = np.sqrt(np.maximum(1 - shape * curvature**2 * square, 0.01))
        conic = curvature * square / (1 + root)
        by_curvature, by_shape = square / (root * (1 + root)), curvature * conic**2 / (2 * root)
        _, curvature_step, shape_step = _least_squares(zone, [level, by_curvature, by_shape], z - conic)
        curvature, shape = curvature + curvature_step, shape + shape_step
        if abs(shape_step) < _SETTLED:
            break
    return (shape - 1,)


def _fit_sphere(surface: Surface, zone: Zone) -> Sphere:
    x, y, z = zone.x, zone.y, surface.bridged(zone.x, zone.y)
    # Height is the response: taking the squared distance as the response would shrink the radius on a cone.
    offset, tilt_x, tilt_y, scale = _least_squares(zone, [np.ones_like(x), x, y, x * x + y * y + z * z], z)
    centre = np.array([-tilt_x, -tilt_y, 1]) / (2 * scale)
    return Sphere(tuple(centre), float(np.sqrt(centre @ centre - offset / scale)))


def _least_squares(zone: Zone, columns: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    design = np.array(columns)
    weighted = design * zone.weights
    return np.linalg.solve(weighted @ design.T, weighted @ values)
