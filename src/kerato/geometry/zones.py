"""Points and weights over discs and rings. Every pattern is its own mirror image, so mirrored eyes agree."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

ZONE_RADIUS_MM = 4.0  # the central 8 mm, within which every measure is taken


@dataclass(frozen=True, eq=False)
class Zone:
    """`weights @ values` integrates over the zone: areas for a disc, lengths for a circle."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    @cached_property
    def reach_mm(self) -> float:
        """From the vertex."""
        return float(np.sqrt((self.x * self.x + self.y * self.y).max()))

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values / self.weights.sum())

    def moved(self, x_mm: float, y_mm: float) -> "Zone":
        return Zone(self.x + x_mm, self.y + y_mm, self.weights)

    def where(self, keep: np.ndarray) -> "Zone":
        return Zone(self.x[keep], self.y[keep], self.weights[keep])


@cache
def interval(start: float, end: float, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes and weights."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    return start + (nodes + 1) * (end - start) / 2, weights * (end - start) / 2


@cache
def circle(radius_mm: float, points: int) -> Zone:
    angles = np.arange(points) * 2 * np.pi / points
    return Zone(radius_mm * np.cos(angles), radius_mm * np.sin(angles), np.full(points, 2 * np.pi * radius_mm / points))


@cache
def disc(radius_mm: float, rings: int = 10, spokes: int = 32, inner_mm: float = 0.0) -> Zone:
    radii, widths = interval(inner_mm, radius_mm, rings)
    unit = circle(1.0, spokes)
    return Zone(
        *map(np.ravel, (np.outer(radii, unit.x), np.outer(radii, unit.y), np.outer(radii * widths, unit.weights)))
    )


@cache
def lattice(radius_mm: float, step_mm: float) -> Zone:
    """The points of a square lattice that lie within a disc."""
    steps = int(radius_mm / step_mm + 1e-9)
    x, y = (axis.ravel() * step_mm for axis in np.mgrid[-steps : steps + 1, -steps : steps + 1])
    return Zone(x, y, np.full(x.size, step_mm**2)).where(np.hypot(x, y) <= radius_mm + 1e-9)
