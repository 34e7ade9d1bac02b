"""Curvatures in 1/mm at any points of a surface. They are positive where it bulges toward the camera."""

import numpy as np

from kerato.domain.catalogue.units import BACK_D_MM, FRONT_D_MM
from kerato.geometry.surface import Surface

POWER_D_MM = {"front": FRONT_D_MM, "back": BACK_D_MM}

_VERTEX_MM = 1e-6  # nearer than this a point has no meridian


def axial(surface: Surface, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Slope angles count from the vertex's own, since a cone tilts the height map there."""
    radius, cos, sin = _meridians(x, y)
    _, z_x, z_y = surface.slopes(x, y)
    _, tilt_x, tilt_y = surface.at_vertex[:3]
    turn = np.arctan(z_x * cos + z_y * sin) - np.arctan(tilt_x * cos + tilt_y * sin)
    return np.where(radius > _VERTEX_MM, np.sin(turn) / radius, vertex_curvature(surface))


def tangential(surface: Surface, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    radius, cos, sin = _meridians(x, y)
    _, z_x, z_y, z_xx, z_xy, z_yy = surface.bends(x, y)
    along = (z_xx * cos**2 + 2 * z_xy * cos * sin + z_yy * sin**2) / (1 + (z_x * cos + z_y * sin) ** 2) ** 1.5
    return np.where(radius > _VERTEX_MM, along, vertex_curvature(surface))


def gaussian(surface: Surface, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The square root of the Gaussian curvature; negative on a saddle."""
    _, z_x, z_y, z_xx, z_xy, z_yy = surface.bends(x, y)
    product = z_xx * z_yy - z_xy**2
    return np.sign(product) * np.sqrt(abs(product)) / (1 + z_x**2 + z_y**2)


def vertex_curvature(surface: Surface) -> float:
    """The mean over all meridians."""
    _, _, _, z_xx, _, z_yy = surface.at_vertex
    return float(z_xx + z_yy) / 2


def _meridians(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    radius = np.maximum(np.hypot(x, y), _VERTEX_MM)
    return radius, x / radius, y / radius
