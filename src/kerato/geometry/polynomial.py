"""The least-squares polynomial through a map's heights, and the degree that they support."""

from functools import cached_property

import numpy as np

from kerato.geometry.design import Design
from kerato.geometry.surface import exponents, term_count

LOWEST_DEGREE = 8
WORTHWHILE = 3  # a term must explain this many times what noise alone would
_MOST_SHARED = 100  # beyond this, what the top two degrees hold is a sharp cone


class PolynomialFit:
    """Over the cells that are `used`."""

    def __init__(self, design: Design, heights_mm: np.ndarray, used: np.ndarray) -> None:
        self.design, self.used, self.whitener = design, used, design.whitener(used)
        self.heights_mm, self.weights = np.where(used, heights_mm, 0), design.zone.weights * used
        self.terms = self.whitener @ design.sums(self.heights_mm * self.weights)
        self.misses_um = self.misses_up_to_um(design.degree)
        shares = self.weights * self.misses_um / self.weights.sum()
        self.residual_um = float(np.sqrt(shares @ self.misses_um))
        self._neighbours_um2 = float(shares[1:] @ self.misses_um[:-1])
        self._top_gains = self.terms[-(2 * design.degree + 1) :] ** 2  # of the top two degrees

    def chance_gain(self, noise_um: float) -> float:
        """How much one term cuts the squared error of mere noise."""
        return float((noise_um / 1000) ** 2 * (self.weights @ self.weights) / self.weights.sum())

    def misses_up_to_um(self, degree: int) -> np.ndarray:
        return 1000 * (self.design.heights(self._in_basis(degree)) - self.heights_mm) * self.used

    @cached_property
    def misfit_um(self) -> float:
        """RMS of the shape that needs more degrees. It shows as misses that neighbours share, or in the top degrees."""
        in_top_um2 = 1e6 * (self._top_gains - 2 * self.chance_gain(self.residual_um)).sum()
        return float(np.sqrt(max(self._neighbours_um2, in_top_um2, 0)))

    @cached_property
    def degree(self) -> int:
        """That the heights support. Degrees that hold only rounding would ripple curvature."""
        # Errors that neighbouring cells share make the top degrees noisier than the residual alone suggests.
        least = self.chance_gain(self.residual_um)
        noise = min(max(self._top_gains.mean(), least), _MOST_SHARED * least)
        return LOWEST_DEGREE + int(self.worth(noise).argmax())

    def worth(self, noise: float) -> np.ndarray:
        """For each degree from the lowest: the squared error that it saves over that one, less its terms' price."""
        by_degree = np.bincount(sum(exponents(self.design.degree)), self.terms**2 - WORTHWHILE * noise)
        return np.append(0, by_degree[LOWEST_DEGREE + 1 :].cumsum())

    def coefficients(self) -> np.ndarray:
        """Of the monomials, up to the degree that the heights support."""
        return self.design.in_monomials(self._in_basis(self.degree))

    def _in_basis(self, degree: int) -> np.ndarray:
        count = term_count(degree)
        return self.terms[:count] @ self.whitener[:count, :count]
