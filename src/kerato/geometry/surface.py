"""One corneal surface, as a height over the measured part of a disc."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from kerato.geometry.coverage import Coverage

FIT_RADIUS_MM = 4.5  # beyond the 8 mm zone, because a polynomial's curvature is poorest at its rim
_ORDERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))


def term_count(degree: int) -> int:
    return (degree + 1) * (degree + 2) // 2


@cache
def exponents(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Of x and of y in each monomial, lowest degree first."""
    in_x, in_y = np.array([(i, total - i) for total in range(degree + 1) for i in range(total + 1)]).T
    return in_x, in_y


def monomials(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    """A row for each point."""
    in_x, in_y = exponents(degree)
    return (_powers(x, degree)[in_x] * _powers(y, degree)[in_y]).T


def _powers(values: np.ndarray, degree: int) -> np.ndarray:
    table = np.empty((degree + 1, values.size))
    table[0] = 1
    table[1] = values.ravel()
    done = 1
    while done < degree:  # doubling takes a quarter of a plain loop's steps
        more = min(done, degree - done)
        np.multiply(table[1 : more + 1], table[done], out=table[done + 1 : done + more + 1])
        done += more
    return table


@dataclass(frozen=True, eq=False)
class Polynomial:
    coefficients: np.ndarray  # of the monomials, in units of the fit radius

    @property
    def degree(self) -> int:
        return math.isqrt(2 * self.coefficients.size) - 1

    def evaluate(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        """The first `count` of z, z_x, z_y, z_xx, z_xy, z_yy."""
        table = self._table(np.array([x, y]))
        values = np.einsum("kin,in->kn", self._derivatives[:count] @ table[:, x.size :], table[:, : x.size])
        return values.reshape(count, *x.shape)

    def _table(self, points_mm: np.ndarray) -> np.ndarray:
        return _powers(points_mm / FIT_RADIUS_MM, self.degree)

    def _derivative(self) -> np.ndarray:
        """Differentiates along one axis, as a matrix on the coefficients of `_table`'s rows."""
        return np.diag(np.arange(1, self.degree + 1) / FIT_RADIUS_MM, 1)

    @cached_property
    def _derivatives(self) -> np.ndarray:
        derivative = self._derivative()
        square = np.zeros(derivative.shape)
        square[exponents(self.degree)] = self.coefficients
        steps = (np.eye(len(derivative)), derivative, derivative @ derivative)
        return np.array([steps[in_x] @ square @ steps[in_y].T for in_x, in_y in _ORDERS])


@dataclass(frozen=True, eq=False)
class Patch(Polynomial):
    """A polynomial about one place, in units of its width, that a Gaussian of that width fades out."""

    x_mm: float
    y_mm: float
    width_mm: float  # the standard deviation

    def _table(self, points_mm: np.ndarray) -> np.ndarray:
        scaled = (points_mm.reshape(2, -1) - [[self.x_mm], [self.y_mm]]).ravel() / self.width_mm
        return _powers(scaled, self.degree + 2) * np.exp(-(scaled**2) / 2)  # each derivative adds a degree

    def _derivative(self) -> np.ndarray:
        return (np.diag(np.arange(1.0, self.degree + 3), 1) - np.eye(self.degree + 3, k=-1)) / self.width_mm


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
    polynomial: Polynomial
    patches: tuple[Patch, ...]
    residual_um: float  # RMS distance of the device's heights from this surface
    misfit_um: float  # the part of it that is shape and not noise
    fine_detail: bool  # at the limit of what the heights resolve, so that its curvature is unsure
    spikes: int  # cells left out because they lay far off it

    def lowered(self, by_mm: float) -> "FittedSurface":
        coefficients = self.polynomial.coefficients.copy()
        coefficients[0] -= by_mm
        return replace(self, polynomial=Polynomial(coefficients))

    def _evaluate(self, x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
        values = self.polynomial.evaluate(x, y, count)
        for patch in self.patches:
            values += patch.evaluate(x, y, count)
        return values
