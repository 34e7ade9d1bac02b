"""All of a polynomial fit that depends on the grid and the degree alone."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from kerato.domain.scan import Grid, PolarGrid
from kerato.geometry.surface import FIT_RADIUS_MM, exponents, monomials
from kerato.geometry.zones import ZONE_RADIUS_MM, Zone, disc


@dataclass(frozen=True, eq=False)
class Design:
    """The basis is polynomials that are orthonormal on the disc, lowest degree first."""

    degree: int
    cells: np.ndarray  # flat indices of the cells within the fit radius
    zone: Zone  # their places and shares of the area, so that a polar grid's crowded centre does not count for more
    # On either grid a monomial is a factor of the row times a factor of the column. Sums over the map then take
    # two small matrices, which stay in the processor's cache, in place of 10 MB of basis.
    by_row: np.ndarray
    by_column: np.ndarray
    in_block: np.ndarray  # which cells of those rows and columns are `cells`

    @cached_property
    def in_zone(self) -> np.ndarray:
        return np.hypot(self.zone.x, self.zone.y) <= ZONE_RADIUS_MM + 1e-9

    @cached_property
    def basis(self) -> np.ndarray:
        """A row for each cell."""
        rows, columns = np.nonzero(self.in_block)
        return (self.by_row[rows] * self.by_column[columns]) @ _orthonormaliser(self.degree)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """As `values @ basis`."""
        block = np.zeros(self.in_block.shape)
        block[self.in_block] = values
        return np.einsum("rm,rm->m", self.by_row, block @ self.by_column) @ _orthonormaliser(self.degree)

    def in_monomials(self, terms: np.ndarray) -> np.ndarray:
        """The first terms of the basis, as coefficients of as many monomials."""
        return _orthonormaliser(self.degree)[: terms.size, : terms.size] @ terms

    def heights(self, terms: np.ndarray) -> np.ndarray:
        """As `basis @ terms`."""
        scaled = self.by_row[:, : terms.size] * self.in_monomials(terms)
        return (scaled @ self.by_column[:, : terms.size].T)[self.in_block]

    def whitener(self, used: np.ndarray) -> np.ndarray:
        """Makes the basis orthonormal over the cells that are used. It is triangular, so degrees stay in order."""
        # Taking a gap out of the whole grid's equations is far cheaper than summing the rest.
        return self._whole if used.all() else _inverse_root(self._gram - self._products(~used))

    @cached_property
    def _gram(self) -> np.ndarray:
        # A weak prior that terms shrink steadily to almost nothing at the top degree, against heights good to 0.3 µm.
        # It leaves measured ground as it is, and keeps the polynomial from swinging where an eyelid leaves it free.
        penalty = (4e-6 * 10 ** (4.5 * sum(exponents(self.degree)) / self.degree)) ** 2
        return self._products(slice(None)) + np.diag(penalty)

    @cached_property
    def _whole(self) -> np.ndarray:
        return _inverse_root(self._gram)

    def _products(self, cells: np.ndarray | slice) -> np.ndarray:
        scaled = self.basis[cells] * np.sqrt(self.zone.weights[cells, None])
        return scaled.T @ scaled


@lru_cache(maxsize=6)
def design_for(grid: Grid, degree: int) -> Design:
    x, y = grid.positions()
    inside = np.hypot(x, y) <= FIT_RADIUS_MM + 1e-9
    rows, columns = inside.any(axis=1), inside.any(axis=0)
    if isinstance(grid, PolarGrid):
        radii, cos, sin = x[rows, 0] / FIT_RADIUS_MM, x[1] / grid.step_mm, y[1] / grid.step_mm
        by_row, by_column = monomials(radii, radii, degree), monomials(cos, sin, degree)
    else:
        along_x, along_y = x[0, columns] / FIT_RADIUS_MM, y[rows, 0] / FIT_RADIUS_MM
        by_row = monomials(np.ones_like(along_y), along_y, degree)
        by_column = monomials(along_x, np.ones_like(along_x), degree)
    zone = Zone(x, y, grid.cell_areas() / (np.pi * FIT_RADIUS_MM**2)).where(inside)
    return Design(degree, np.flatnonzero(inside), zone, by_row.copy(), by_column.copy(), inside[rows][:, columns])


def _inverse_root(gram: np.ndarray) -> np.ndarray:
    return _inverse_triangle(np.linalg.cholesky(gram))


def _inverse_triangle(lower: np.ndarray) -> np.ndarray:
    """By halves. NumPy's own inverse ignores the zeros, and would double the cost of a scan with an eyelid."""
    half = len(lower) // 2
    if half < 16:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    first = inverse[:half, :half] = _inverse_triangle(lower[:half, :half])
    second = inverse[half:, half:] = _inverse_triangle(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse


@cache
def _orthonormaliser(degree: int) -> np.ndarray:
    """Turns monomials into polynomials that are orthonormal on the disc, degree by degree."""
    zone = disc(1.0, degree + 1, 2 * degree + 2)
    scaled = monomials(zone.x, zone.y, degree) * np.sqrt(zone.weights / zone.weights.sum())[:, None]
    return np.linalg.inv(np.linalg.qr(scaled, mode="r"))
