"""The closed solid between the two surfaces (Cavas-Martínez et al., PLOS ONE 2014 and 2017).

Its origin is the vertex, its z axis is the front normal there, and a cylinder about that axis cuts it.
"""

from dataclasses import dataclass

import numpy as np

from kerato.domain.errors import KeratoError
from kerato.geometry.cornea import Cornea, Point
from kerato.geometry.coverage import NotMeasurable
from kerato.geometry.zones import ZONE_RADIUS_MM, Zone, circle, disc, interval

NEEDED_PERCENT = 95  # the fit bridges the rest
_ON_AXIS_MM = 1e-3
_APEX_STEPS = 6


@dataclass(frozen=True)
class Solid:
    cornea: Cornea
    radius_mm: float = ZONE_RADIUS_MM

    def __post_init__(self) -> None:
        if not 1 <= self.radius_mm <= ZONE_RADIUS_MM:
            raise KeratoError(f"The solid's radius must be between 1 and {ZONE_RADIUS_MM:g} mm, not {self.radius_mm}.")
        for side in ("front", "back"):
            self.cornea.surface(side).coverage.require_centre(2 * self.radius_mm, NEEDED_PERCENT)

    def bulk(self) -> tuple[float, ...]:
        """Volume; front, back and total area; the centre of mass's x, y and z."""
        zone, rim = disc(self.radius_mm), circle(self.radius_mm, 48)
        front, back = (self.cornea.depth_mm(side, zone.x, zone.y) for side in ("front", "back"))
        columns = zone.weights * (back - front)
        volume = columns.sum()
        areas = self._area("front", zone, front), self._area("back", zone, back)
        centre = np.array([zone.x, zone.y, (front + back) / 2]) @ columns / volume
        return volume, *areas, sum(areas) + self._integral(rim), *centre

    def sagittal_area(self, point: Point) -> float:
        """The cut through the axis and `point`; the horizontal cut if the point is on the axis."""
        x, y, _ = self.cornea.frame @ point
        angle = np.arctan2(y, x) if np.hypot(x, y) > _ON_AXIS_MM else 0.0
        along, lengths = interval(-self.radius_mm, self.radius_mm, 16)
        return self._integral(Zone(along * np.cos(angle), along * np.sin(angle), lengths))

    def cylinder_volumes(self, point: Point, radii_mm: tuple[float, ...]) -> np.ndarray:
        """The cornea within cylinders that run through `point`, parallel to the axis."""
        x, y, _ = self.cornea.frame @ point
        if np.hypot(x, y) + max(radii_mm) > self.radius_mm:
            raise NotMeasurable("The cylinders reach beyond the edge of the solid.", "beyond_solid")
        unit = disc(1.0, 4, 12)
        spans = self._span(np.outer(radii_mm, unit.x).ravel() + x, np.outer(radii_mm, unit.y).ravel() + y)
        return spans.reshape(len(radii_mm), -1) @ unit.weights * np.square(radii_mm)

    def _span(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.cornea.depth_mm("back", x, y) - self.cornea.depth_mm("front", x, y)

    def _integral(self, zone: Zone) -> float:
        return float(zone.weights @ self._span(zone.x, zone.y))

    def _area(self, side: str, zone: Zone, depth_mm: np.ndarray) -> float:
        x, y, _ = self.cornea.frame.T @ np.array([zone.x, zone.y, depth_mm])
        _, z_x, z_y = self.cornea.surface(side).slopes(x, y)
        axis_x, axis_y, axis_z = self.cornea.frame[2]
        return float(zone.weights @ (np.sqrt(1 + z_x**2 + z_y**2) / (axis_z - z_x * axis_x - z_y * axis_y)))


def apex(cornea: Cornea, side: str) -> Point:
    """The surface's highest point, which is the one nearest to the camera."""
    surface, place = cornea.surface(side), np.zeros(2)
    for _ in range(_APEX_STEPS):
        z, z_x, z_y, z_xx, z_xy, z_yy = surface.bends(place[:1], place[1:])[:, 0]
        if z_xx <= 0 or z_xx * z_yy <= z_xy**2 or not surface.covers(place[:1], place[1:]):
            break
        if np.hypot(z_x, z_y) < 1e-7:
            return float(place[0]), float(place[1]), float(z)
        place -= np.array([z_yy * z_x - z_xy * z_y, z_xx * z_y - z_xy * z_x]) / (z_xx * z_yy - z_xy**2)
    raise NotMeasurable(f"The {side} surface has no single highest point.", "no_apex")
