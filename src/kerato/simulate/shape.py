"""A synthetic cornea in closed form: two biconics, each with a Gaussian cone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from kerato.domain.catalogue.units import FRONT_D_MM
from kerato.domain.eye import Eye
from kerato.geometry import Cornea, Surface, measure
from kerato.geometry.coverage import RASTER, Coverage

_STEP_MM = 1e-3  # for derivatives by central differences, which are then good to about 1e-7
_STENCIL = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]).T
_BACK_TORICITY = 1.8  # the back's difference in curvature between meridians, over the front's


@dataclass(frozen=True)
class CorneaShape:
    """Positions are as the examiner sees them. The defaults are a healthy eye."""

    front_radius_mm: float = 7.8
    front_q: float = -0.2
    back_radius_mm: float = 6.45
    back_q: float = -0.25
    astigmatism_d: float = 0.0
    flat_axis_deg: float = 0.0
    base_thickness_um: float = 540.0  # at the vertex, before the cone thins it
    back_x_mm: float = 0.0  # the back's decentration, which moves a healthy eye's thinnest point six times as far
    back_y_mm: float = 0.0
    cone_um: float = 0.0  # height of the cone on the front
    back_cone_ratio: float = 2.4
    cone_width_mm: float = 1.35  # the Gaussian's standard deviation
    cone_x_mm: float = 0.0
    cone_y_mm: float = -1.0

    def mirrored(self) -> "CorneaShape":
        return replace(
            self, flat_axis_deg=-self.flat_axis_deg % 180, back_x_mm=-self.back_x_mm, cone_x_mm=-self.cone_x_mm
        )

    def front_mm(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        biconic = self._biconic(x, y, self.front_radius_mm, self.front_q, 1.0)
        return biconic - self._cone_mm(x, y) + self._levelling(x, y)

    def back_mm(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        biconic = self._biconic(
            x - self.back_x_mm, y - self.back_y_mm, self.back_radius_mm, self.back_q, _BACK_TORICITY
        )
        cone = self.back_cone_ratio * self._cone_mm(x, y)
        return self.base_thickness_um / 1000 + biconic - cone + self._levelling(x, y)

    def epithelium_um(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Thin over the cone, and thick in a ring around it."""
        spread = self._cone_spread(x, y)
        return 53 - 0.4 * y - 18 * np.tanh(self.cone_um / 90) * (1 - 1.2 * spread) * np.exp(-spread)

    @cached_property
    def exact(self) -> Cornea:
        """The surfaces themselves, with no grid, rounding or fit between."""
        return Cornea(_ExactSurface(_whole("front"), self.front_mm), _ExactSurface(_whole("back"), self.back_mm))

    def truth(self) -> dict[str, float]:
        """Every measure but the epithelium's, from the exact surfaces."""
        return measure(self.exact, Eye.OS)[0]

    def _biconic(self, x: np.ndarray, y: np.ndarray, radius_mm: float, q: float, toricity: float) -> np.ndarray:
        cos, sin = np.cos(np.radians(self.flat_axis_deg)), np.sin(np.radians(self.flat_axis_deg))
        along, across = (x * cos + y * sin) ** 2, (y * cos - x * sin) ** 2
        half = toricity * self.astigmatism_d / FRONT_D_MM / 2
        flat, steep = 1 / radius_mm - half, 1 / radius_mm + half
        root = np.sqrt(np.maximum(1 - (1 + q) * (flat**2 * along + steep**2 * across), 0))
        return (flat * along + steep * across) / (1 + root)

    def _cone_spread(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        return np.asarray(((x - self.cone_x_mm) ** 2 + (y - self.cone_y_mm) ** 2) / (2 * self.cone_width_mm**2))

    def _cone_mm(self, x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        return self.cone_um / 1000 * np.exp(-self._cone_spread(x, y))

    def _levelling(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The plane that puts the front's vertex at the origin, facing the camera, as a device aligns it."""
        return self._cone_mm(0, 0) * (1 + (x * self.cone_x_mm + y * self.cone_y_mm) / self.cone_width_mm**2)


@dataclass(frozen=True, eq=False)
class _ExactSurface(Surface):
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def _evaluate(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        right, up = _STEP_MM * _STENCIL[:, : {1: 1, 3: 5, 6: 9}[count]]
        z, *around = self.formula(np.add.outer(right, x), np.add.outer(up, y))
        values = [z]
        if count > 1:
            east, west, north, south = around[:4]
            values += [(east - west) / (2 * _STEP_MM), (north - south) / (2 * _STEP_MM)]
        if count > 3:
            twist = (around[4] - around[5] - around[6] + around[7]) / 4
            values += [second / _STEP_MM**2 for second in (east + west - 2 * z, twist, north + south - 2 * z)]
        return np.array(values)


@cache
def _whole(side: str) -> Coverage:
    return Coverage.of(f"{side} surface", RASTER, np.ones((len(RASTER.y_mm), len(RASTER.x_mm)), bool))
