"""One corneal surface, as a height over the measured part of a disc."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerato.geometry.coverage import Coverage

FIT_RADIUS_MM = 4.5  # beyond the 8 mm zone, because a polynomial's curvature is poorest at its rim
_ORDERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))


def powers(position_mm: np.ndarray, degree: int) -> np.ndarray:
    """Row k holds (position / fit radius) ** k."""
    table = np.empty((degree + 1, position_mm.size))
    table[0] = 1
    table[1] = position_mm.ravel() / FIT_RADIUS_MM
    done = 1
    while done < degree:  # doubling takes a quarter of a plain loop's steps
        more = min(done, degree - done)
        np.multiply(table[1 : more + 1], table[done], out=table[done + 1 : done + more + 1])
        done += more
    return table


@dataclass(frozen=True, eq=False)
class Surface(ABC):
    coverage: Coverage

    def height(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """NaN where the surface was not measured."""
        x, y = np.broadcast_arrays(x, y)
        return np.where(self.covers(x, y), self.bridged(x, y), np.nan)

    def covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.coverage.covers(x, y) & (np.hypot(x, y) <= FIT_RADIUS_MM + 1e-9)

    def bridged(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The height, continued across gaps. Callers check the coverage."""
        return self._evaluate(x, y, 1)[0]

    def slopes(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """z, z_x, z_y."""
        return self._evaluate(x, y, 3)

    def bends(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """z, z_x, z_y, z_xx, z_xy, z_yy."""
        return self._evaluate(x, y, 6)

    @cached_property
    def at_vertex(self) -> np.ndarray:
        """As `bends`, at x = y = 0."""
        return self.bends(np.zeros(1), np.zeros(1))[:, 0]

    @abstractmethod
    def _evaluate(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        """The first `count` of `bends`."""


@dataclass(frozen=True, eq=False)
class FittedSurface(Surface):
    coefficients: np.ndarray  # [i, j] multiplies x ** i * y ** j, in units of the fit radius
    residual_um: float  # RMS distance of the device's heights from this surface
    misfit_um: float  # the part of it that is shape and not noise
    spikes: int  # cells left out because they lay far off it

    @cached_property
    def _derivatives(self) -> np.ndarray:
        derivative = np.diag(np.arange(1, len(self.coefficients)) / FIT_RADIUS_MM, 1)
        steps = (np.eye(len(derivative)), derivative, derivative @ derivative)
        return np.array([steps[in_x] @ self.coefficients @ steps[in_y].T for in_x, in_y in _ORDERS])

    def _evaluate(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        table = powers(np.array([x, y]), len(self.coefficients) - 1)
        values = np.einsum("kin,in->kn", self._derivatives[:count] @ table[:, x.size :], table[:, : x.size])
        return values.reshape(count, *x.shape)
