"""From a device's height map to a surface, by least squares."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from kerato.domain.scan import Grid
from kerato.geometry.coverage import Coverage, NotMeasurable
from kerato.geometry.surface import FIT_RADIUS_MM, FittedSurface, powers
from kerato.geometry.zones import ZONE_RADIUS_MM, disc

LEAST_PERCENT = 50  # of the 8 mm zone
SPIKE_UM = 10.0
ROUGHEST_UM = 8.0
MISFIT_UM = 0.045  # real Pentacam surfaces leave less; a cone that leaves this much has lost about 0.5 D of its Kmax

_LOWEST_DEGREE, _USUAL_DEGREE, _SHARP_DEGREE = 8, 18, 28
_SPIKE_ROUNDS = 6
_MOST_SHARED = 100  # beyond this, what the top two degrees hold is a sharp cone
_WORTHWHILE = 3  # a term must explain this many times what noise alone would


@dataclass(frozen=True, eq=False)
class _Design:
    """All of a fit that depends on the grid and the degree alone."""

    degree: int
    cells: np.ndarray  # flat indices of the cells within the fit radius
    in_zone: np.ndarray
    weights: np.ndarray  # by area, so that a polar grid's crowded centre does not count for more
    basis: np.ndarray
    gram: np.ndarray

    @cached_property
    def _whole(self) -> np.ndarray:
        return _inverse_root(self.gram)

    def whitener(self, used: np.ndarray) -> np.ndarray:
        """Makes the basis orthonormal over the cells that are used. It is triangular, so degrees stay in order."""
        if used.all():
            return self._whole
        # Taking a gap out of the whole grid's equations is far cheaper than summing the rest.
        lost = self.basis[~used] * np.sqrt(self.weights[~used, None])
        return _inverse_root(self.gram - lost.T @ lost)


class _Fit:
    """Least squares over the cells that are `used`."""

    def __init__(self, design: _Design, heights_mm: np.ndarray, used: np.ndarray) -> None:
        self.design, self.used, self._whitener = design, used, design.whitener(used)
        self._terms = self._whitener @ (np.where(used, heights_mm * design.weights, 0) @ design.basis)
        self.misses_um = np.where(used, 1000 * (design.basis @ (self._terms @ self._whitener) - heights_mm), 0)
        shares = design.weights * self.misses_um / design.weights[used].sum()
        self.residual_um = float(np.sqrt(shares @ self.misses_um))
        self._neighbours_um2 = float(shares[1:] @ self.misses_um[:-1])
        self._gains = self._terms**2  # each term's cut in the squared error
        self._top_gains = self._gains[-(2 * design.degree + 1) :]  # of the top two degrees
        weights = design.weights[used]
        self._noise = (self.residual_um / 1000) ** 2 * (weights @ weights) / weights.sum()  # a term's gain by chance

    @property
    def misfit_um(self) -> float:
        """RMS of the shape that needs more degrees. It shows as misses that neighbours share, or in the top degrees."""
        in_top_um2 = 1e6 * (self._top_gains - 2 * self._noise).sum()
        return float(np.sqrt(max(self._neighbours_um2, in_top_um2, 0)))

    def coefficients(self) -> np.ndarray:
        """Cut to the degree that the heights support. Degrees that hold only rounding would ripple curvature."""
        top = self.design.degree
        # Errors that neighbouring cells share make the top degrees noisier than the residual alone suggests.
        noise = np.clip(self._top_gains.mean(), self._noise, _MOST_SHARED * self._noise)
        worth = np.bincount(sum(_exponents(top)), self._gains - _WORTHWHILE * noise).cumsum()
        degree = _LOWEST_DEGREE + int(worth[_LOWEST_DEGREE:].argmax())
        count = _exponents(degree)[0].size
        terms = self._terms[:count] @ self._whitener[:count, :count]
        coefficients = np.zeros((degree + 1, degree + 1))
        coefficients[_exponents(degree)] = _orthonormaliser(top)[:count, :count] @ terms
        return coefficients


def fit_surface(subject: str, grid: Grid, heights_mm: np.ndarray) -> FittedSurface:
    design = _design(grid, _USUAL_DEGREE)
    heights = heights_mm.ravel()[design.cells]
    measured = np.isfinite(heights)
    percent = 100 * design.weights[measured & design.in_zone].sum() * (FIT_RADIUS_MM / ZONE_RADIUS_MM) ** 2
    if percent < LEAST_PERCENT:
        raise NotMeasurable(
            f"The {subject} covers {int(percent)}% of the central 8 mm, and {LEAST_PERCENT}% is needed."
        )

    fit = _fit_without_spikes(design, heights, measured)
    if fit.residual_um > ROUGHEST_UM:
        raise NotMeasurable(
            f"The heights of the {subject} lie {fit.residual_um:.0f} µm (RMS) off any smooth surface.", "rough_surface"
        )
    if fit.misfit_um > MISFIT_UM:
        # A narrow cone yields to higher degrees. A device's artefacts do not, and following them would add ripples.
        sharper = _Fit(_design(grid, _SHARP_DEGREE), heights, fit.used)
        fit = sharper if sharper.misfit_um < max(MISFIT_UM, fit.misfit_um / 3) else fit
    kept = np.isfinite(heights_mm)
    kept.flat[design.cells] = fit.used
    coverage = Coverage.of(subject, grid, kept)
    coverage.require_centre(1, 90)
    spikes = int(measured.sum() - fit.used.sum())
    return FittedSurface(coverage, fit.coefficients(), fit.residual_um, fit.misfit_um, spikes)


def _fit_without_spikes(design: _Design, heights_mm: np.ndarray, used: np.ndarray) -> _Fit:
    """One wild cell would otherwise become a cone."""
    for _ in range(_SPIKE_ROUNDS):
        fit = _Fit(design, heights_mm, used)
        # A spike drags its neighbours along, so only the worst go in each round.
        spikes = abs(fit.misses_um) > max(SPIKE_UM, 5 * fit.residual_um, abs(fit.misses_um).max() / 4)
        if not spikes.any():
            break
        used = used & ~spikes
    return fit


def _inverse_root(gram: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(gram))


@cache
def _exponents(degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Of x and of y in each term, lowest degree first."""
    in_x, in_y = np.array([(i, total - i) for total in range(degree + 1) for i in range(total + 1)]).T
    return in_x, in_y


def _monomials(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    in_x, in_y = _exponents(degree)
    return (powers(x, degree)[in_x] * powers(y, degree)[in_y]).T


@cache
def _orthonormaliser(degree: int) -> np.ndarray:
    """Turns monomials into polynomials that are orthonormal on the disc, degree by degree."""
    zone = disc(FIT_RADIUS_MM, degree + 1, 2 * degree + 2)
    scaled = _monomials(zone.x, zone.y, degree) * np.sqrt(zone.weights / zone.weights.sum())[:, None]
    return np.linalg.inv(np.linalg.qr(scaled, mode="r"))


@lru_cache(maxsize=6)
def _design(grid: Grid, degree: int) -> _Design:
    x, y = (axis.ravel() for axis in grid.positions())
    radii = np.hypot(x, y)
    cells = np.flatnonzero(radii <= FIT_RADIUS_MM + 1e-9)
    weights = grid.cell_areas().ravel()[cells] / (np.pi * FIT_RADIUS_MM**2)
    basis = _monomials(x[cells], y[cells], degree) @ _orthonormaliser(degree)
    scaled = basis * np.sqrt(weights)[:, None]
    # A weak prior that terms shrink steadily to almost nothing at the top degree, against heights good to 0.3 µm.
    # It leaves measured ground as it is, and keeps the polynomial from swinging where an eyelid leaves it free.
    penalty = np.diag((4e-6 * 10 ** (4.5 * sum(_exponents(degree)) / degree)) ** 2)
    return _Design(degree, cells, radii[cells] <= ZONE_RADIUS_MM + 1e-9, weights, basis, scaled.T @ scaled + penalty)
