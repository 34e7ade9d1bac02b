"""From a device's height map to a surface, by least squares."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from kerato.domain.scan import Grid
from kerato.geometry.coverage import Coverage, NotMeasurable
from kerato.geometry.surface import DEGREE, FIT_RADIUS_MM, FittedSurface, powers
from kerato.geometry.zones import ZONE_RADIUS_MM, disc

LEAST_PERCENT = 50  # of the 8 mm zone
SPIKE_UM = 10.0
ROUGHEST_UM = 8.0

_IN_X, _IN_Y = np.array([(i, total - i) for total in range(DEGREE + 1) for i in range(total + 1)]).T
_SPIKE_ROUNDS = 6
_LOWEST_DEGREE = 8
_MOST_SHARED = 100  # beyond this, what the top two degrees hold is a sharp cone
_WORTHWHILE = 3  # a term must explain this many times what noise alone would
# A weak prior that terms fall tenfold in four degrees, against heights good to 0.3 µm. It leaves measured ground
# as it is, and keeps the polynomial from swinging where an eyelid leaves it free.
_PENALTY = (4e-6 * 10 ** ((_IN_X + _IN_Y) / 4)) ** 2


@dataclass(frozen=True, eq=False)
class _Design:
    """All of a fit that depends on the grid alone."""

    cells: np.ndarray  # flat indices of the cells within the fit radius
    in_zone: np.ndarray
    weights: np.ndarray  # by area, so that a polar grid's crowded centre does not count for more
    basis: np.ndarray
    gram: np.ndarray

    def equations(self, heights_mm: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The normal equations. Taking a gap out of the whole grid's is far cheaper than summing the rest."""
        lost = self.basis[~used] * np.sqrt(self.weights[~used, None])
        return self.gram - lost.T @ lost, np.where(used, heights_mm * self.weights, 0) @ self.basis


def fit_surface(subject: str, grid: Grid, heights_mm: np.ndarray) -> FittedSurface:
    design = _design(grid)
    heights = heights_mm.ravel()[design.cells]
    measured = np.isfinite(heights)
    percent = 100 * design.weights[measured & design.in_zone].sum() * (FIT_RADIUS_MM / ZONE_RADIUS_MM) ** 2
    if percent < LEAST_PERCENT:
        raise NotMeasurable(
            f"The {subject} covers {int(percent)}% of the central 8 mm, and {LEAST_PERCENT}% is needed."
        )

    terms, used, residual_um = _fit_without_spikes(design, heights, measured)
    if residual_um > ROUGHEST_UM:
        raise NotMeasurable(
            f"The heights of the {subject} lie {residual_um:.0f} µm (RMS) off any smooth surface.", "rough_surface"
        )
    kept = np.isfinite(heights_mm)
    kept.flat[design.cells] = used
    coverage = Coverage.of(subject, grid, kept)
    coverage.require_centre(1, 90)
    coefficients = np.zeros((DEGREE + 1, DEGREE + 1))
    coefficients[_IN_X, _IN_Y] = _orthonormaliser() @ terms
    return FittedSurface(coverage, coefficients, residual_um, spikes=int(measured.sum() - used.sum()))


def _fit_without_spikes(design: _Design, heights: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """One wild cell would otherwise become a cone."""
    for rounds_left in reversed(range(_SPIKE_ROUNDS)):
        gram, moments = design.equations(heights, used)
        terms = np.linalg.solve(gram, moments)
        misses_um = np.where(used, 1000 * abs(design.basis @ terms - heights), 0)
        residual_um = float(np.sqrt(design.weights @ misses_um**2 / design.weights[used].sum()))
        # A spike drags its neighbours along, so only the worst go in each round.
        spikes = misses_um > max(SPIKE_UM, 5 * residual_um, misses_um.max() / 4)
        if not (rounds_left and spikes.any()):
            break
        used = used & ~spikes
    noise = (residual_um / 1000) ** 2 * (design.weights[used] ** 2).sum() / design.weights[used].sum()
    return _without_noise(gram, terms, noise), used, residual_um


def _without_noise(gram: np.ndarray, terms: np.ndarray, noise: float) -> np.ndarray:
    """Refit to the degree that the heights support. Degrees that hold only rounding would ripple the curvature."""
    gains = (np.linalg.cholesky(gram).T @ terms) ** 2  # the fall in squared error that each term brings
    # Errors that neighbouring cells share make the top degrees noisier than the residual alone suggests.
    noise = float(np.clip(gains[-(2 * DEGREE + 1) :].mean(), noise, _MOST_SHARED * noise))
    ends = np.cumsum(np.arange(1, DEGREE + 2))[_LOWEST_DEGREE:]
    count = ends[np.cumsum(gains - _WORTHWHILE * noise)[ends - 1].argmax()]
    return np.pad(np.linalg.solve(gram[:count, :count], gram[:count] @ terms), (0, terms.size - count))


def _monomials(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (powers(x)[_IN_X] * powers(y)[_IN_Y]).T


@cache
def _orthonormaliser() -> np.ndarray:
    """Turns monomials into polynomials that are orthonormal on the disc, degree by degree."""
    zone = disc(FIT_RADIUS_MM, DEGREE + 1, 2 * DEGREE + 2)
    scaled = _monomials(zone.x, zone.y) * np.sqrt(zone.weights / zone.weights.sum())[:, None]
    return np.linalg.inv(np.linalg.qr(scaled, mode="r"))


@lru_cache(maxsize=4)
def _design(grid: Grid) -> _Design:
    x, y = (axis.ravel() for axis in grid.positions())
    radii = np.hypot(x, y)
    cells = np.flatnonzero(radii <= FIT_RADIUS_MM + 1e-9)
    weights = grid.cell_areas().ravel()[cells] / (np.pi * FIT_RADIUS_MM**2)
    basis = _monomials(x[cells], y[cells]) @ _orthonormaliser()
    scaled = basis * np.sqrt(weights)[:, None]
    return _Design(cells, radii[cells] <= ZONE_RADIUS_MM + 1e-9, weights, basis, scaled.T @ scaled + np.diag(_PENALTY))
