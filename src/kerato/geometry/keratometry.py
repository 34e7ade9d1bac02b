"""Measures taken from the curvature maps."""

import numpy as np

from kerato.domain.catalogue.units import FRONT_D_MM
from kerato.geometry.cornea import Cornea
from kerato.geometry.coverage import NotMeasurable
from kerato.geometry.curvature import POWER_D_MM, axial, gaussian, tangential
from kerato.geometry.peaks import find_peak
from kerato.geometry.zones import Zone, circle, disc

_PERPENDICULAR = np.arange(-90, 90)  # to each meridian, in degrees
_I_S_ANGLES = np.radians([30, 60, 90, 120, 150, -30, -60, -90, -120, -150])
_I_S_POINTS = Zone(3 * np.cos(_I_S_ANGLES), 3 * np.sin(_I_S_ANGLES), np.ones(10))


def k_readings(cornea: Cornea, side: str, diameter_mm: int) -> tuple[float, float, float, float, float]:
    """Flat K, steep K, flat axis, J0 and J45 on a ring."""
    surface, ring = cornea.surface(side), circle(diameter_mm / 2, 360)
    surface.coverage.require(ring, 100 if diameter_mm == 3 else 90, f"the {diameter_mm} mm ring")
    curvatures = axial(surface, ring.x, ring.y)
    if curvatures.min() <= 0:
        raise NotMeasurable(f"The {side} surface is not convex on the {diameter_mm} mm ring.", "not_convex")
    radii = (1 / curvatures).reshape(2, 180).mean(axis=0)  # radii, not powers, as the devices do
    flat_deg = int((radii - radii[_PERPENDICULAR]).argmax())
    flat, steep = POWER_D_MM[side] / radii[flat_deg], POWER_D_MM[side] / radii[flat_deg - 90]
    half_cylinder, double_angle = abs(steep - flat) / 2, np.radians(2 * flat_deg)
    return flat, steep, flat_deg, half_cylinder * np.cos(double_angle), half_cylinder * np.sin(double_angle)


def kmax(cornea: Cornea) -> tuple[float, float, float]:
    front = cornea.front
    return find_peak(lambda x, y: FRONT_D_MM * axial(front, x, y), [front.coverage], 0.25, "steepest point")


def inferior_superior(cornea: Cornea) -> tuple[float]:
    cornea.front.coverage.require(_I_S_POINTS, 100, "the ten I-S points, 3 mm above and below the centre")
    upper, lower = axial(cornea.front, _I_S_POINTS.x, _I_S_POINTS.y).reshape(2, 5).mean(axis=1)
    return (FRONT_D_MM * (lower - upper),)


def centre_surround(cornea: Cornea, side: str) -> tuple[float]:
    surface = cornea.surface(side)
    surface.coverage.require_centre(6, 98)
    centre, surround = (
        zone.mean(gaussian(surface, zone.x, zone.y)) for zone in (disc(1.5, 6, 24), disc(3.0, 6, 32, inner_mm=1.5))
    )
    return (abs(POWER_D_MM[side]) * (centre - surround),)


def symmetry(cornea: Cornea, side: str) -> tuple[float]:
    surface, means = cornea.surface(side), []
    for name, y_mm in (("lower", -1.5), ("upper", 1.5)):
        zone = disc(1.5, 8, 24).moved(0, y_mm)
        surface.coverage.require(zone, 98, f"the {name} 3 mm disc")
        means.append(zone.mean(tangential(surface, zone.x, zone.y)))
    return (abs(POWER_D_MM[side]) * (means[0] - means[1]),)
