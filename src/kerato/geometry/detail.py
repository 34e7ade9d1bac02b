"""A feature too narrow for the polynomial, such as a nipple cone or a scar, as a patch of its own.

Such a feature spreads over many high degrees, each too faint to tell from rounding. In one place it stands out.
"""

import math
from functools import lru_cache

import numpy as np

from kerato.geometry.design import Design
from kerato.geometry.polynomial import LOWEST_DEGREE, WORTHWHILE, PolynomialFit
from kerato.geometry.surface import FIT_RADIUS_MM, Patch, monomials, term_count
from kerato.geometry.zones import ZONE_RADIUS_MM

NARROWEST_MM = 0.2

_STEP_MM = 0.1
_BINS_MM = np.arange(-FIT_RADIUS_MM, FIT_RADIUS_MM + _STEP_MM / 2, _STEP_MM)
_PLACES_MM = _BINS_MM[1::2]
_IN_ZONE = np.hypot(*np.meshgrid(_PLACES_MM, _PLACES_MM)) <= ZONE_RADIUS_MM + 1e-9
_BLUR = np.exp(-0.5 * (np.subtract.outer(_PLACES_MM, _BINS_MM) / 0.2) ** 2)
_SMOOTH_DEGREE = 14  # in noisy heights, higher degrees take in part of a narrow cone and hide the rest
_STANDS_OUT = 4.0  # standard deviations
_MEDIAN_SIZE = 0.675  # of a normal variable, in standard deviations
_QUIETEST_UM = 0.1  # unrounded heights are no truer than this
_FIRST_WIDTH_MM, _WIDEST_MM = 0.3, 1.6
_STEPS, _SETTLED_MM = 12, 0.003
_PATCH_DEGREES = (0, 2, 4)
_SEARCH_PRICE = 25  # in chance gains; the best of all places and widths gains less on noise
_LOWEST = 4  # times the noise
_TALLEST_MM = 1.0  # a weak prior, for a patch that the polynomial could nearly stand in for


def find_patch(fit: PolynomialFit) -> Patch | None:
    noise_um = max(fit.residual_um, _QUIETEST_UM)
    if not (places := _outstanding_places(fit, noise_um)):
        return None
    noise = fit.chance_gain(noise_um)
    best = max((_settled(fit, noise, *place) for place in places), key=_Trial.worth)
    best = max((_Trial(fit, noise, *best.window, degree) for degree in _PATCH_DEGREES), key=_Trial.worth)
    patch, zone = best.patch(), fit.design.zone
    # Rounding to whole µm leaves smooth spots too, wherever the slope is a whole step a cell. They are lower than this.
    tall = 1000 * abs(patch.evaluate(zone.x, zone.y, 1)).max() > _LOWEST * noise_um
    return patch if tall and best.worth() > fit.worth(noise).max() + _SEARCH_PRICE * noise else None


def _settled(fit: PolynomialFit, noise: float, x_mm: float, y_mm: float) -> "_Trial":
    """The best plain Gaussian near a place."""
    trial = _Trial(fit, noise, x_mm, y_mm, _FIRST_WIDTH_MM, 0)
    for _ in range(_STEPS):
        before, trial = trial, _Trial(fit, noise, *trial.moved(), 0)
        if math.dist(before.window, trial.window) < _SETTLED_MM:
            break
    return trial


def _outstanding_places(fit: PolynomialFit, noise_um: float) -> list[tuple[float, float]]:
    """Where the blurred misses pass both noise and the rest of the map, which a device's ripples do not.

    A bump leaves a moat around it that can stand out more than it does, so a close second is given too.
    """
    bins, spread = _binning(fit.design)
    misses_um = fit.misses_up_to_um(min(fit.degree, _SMOOTH_DEGREE) if noise_um > _QUIETEST_UM else fit.degree)
    scores = _blurred(bins, fit.weights * misses_um, _BLUR) / (spread * noise_um)
    sizes = abs(scores)
    if sizes.max() < _STANDS_OUT or (sizes < sizes.max() / _STANDS_OUT * _MEDIAN_SIZE).mean() < 0.5:
        return []
    cells = np.argwhere(_IN_ZONE)[[at for at in (scores.argmin(), scores.argmax()) if sizes[at] > 0.6 * sizes.max()]]
    return [(_PLACES_MM[column], _PLACES_MM[row]) for row, column in cells]


@lru_cache(maxsize=6)
def _binning(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's bin, and the standard deviation that unit noise has after blurring."""
    row, column = (
        np.rint(np.round(axis / _STEP_MM, 6)) + _BINS_MM.size // 2 for axis in (design.zone.y, design.zone.x)
    )
    bins = (row * _BINS_MM.size + column).astype(np.intp)
    return bins, np.sqrt(_blurred(bins, design.zone.weights**2, _BLUR**2)) + 1e-12


def _blurred(bins: np.ndarray, values: np.ndarray, blur: np.ndarray) -> np.ndarray:
    return (blur @ np.bincount(bins, values, _BINS_MM.size**2).reshape(_BINS_MM.size, -1) @ blur.T)[_IN_ZONE]


class _Trial:
    """One patch, fitted together with whichever degree of the polynomial suits it best."""

    def __init__(
        self, fit: PolynomialFit, noise: float, x_mm: float, y_mm: float, width_mm: float, degree: int
    ) -> None:
        self.window, self._size = (x_mm, y_mm, width_mm), term_count(degree)
        u, v = (fit.design.zone.x - x_mm) / width_mm, (fit.design.zone.y - y_mm) / width_mm
        shapes = monomials(u, v, max(degree, 2)).T * np.exp(-(u * u + v * v) / 2)
        if degree == 0:  # the window itself, then how it changes with its place and width
            shapes = np.array([*shapes[:3], shapes[3] + shapes[5]])
        weighted = shapes * fit.weights
        shared = np.array([fit.design.sums(row) for row in weighted]) @ fit.whitener.T
        whole, along = weighted @ shapes.T + np.eye(len(shapes)) * noise / _TALLEST_MM**2, weighted @ fit.heights_mm
        # The normal equations of what each degree of the polynomial leaves of the shapes and of the heights.
        counts = [term_count(degree) for degree in range(LOWEST_DEGREE, fit.design.degree + 1)]
        grams = np.array([whole - shared[:, :count] @ shared[:, :count].T for count in counts])
        sums = np.array([along - shared[:, :count] @ fit.terms[:count] for count in counts])[..., None]
        sizes = np.linalg.solve(grams[:, : self._size, : self._size], sums[:, : self._size])
        worth = fit.worth(noise) + (sizes * sums[:, : self._size]).sum(axis=(1, 2)) - WORTHWHILE * noise * self._size
        best = worth.argmax()
        self._worth, self._sizes, self._equations = worth[best], sizes[best, :, 0], (grams[best], sums[best, :, 0])

    def worth(self) -> float:
        return float(self._worth)

    def moved(self) -> tuple[float, float, float]:
        """The window after one Gauss-Newton step."""
        x_mm, y_mm, width_mm = self.window
        height, *changes = np.linalg.solve(*self._equations)
        up, right, wider = np.clip(np.array(changes) / (height or 1), -0.3, 0.3)
        return (
            x_mm + right * width_mm,
            y_mm + up * width_mm,
            float(np.clip(width_mm * np.exp(wider), NARROWEST_MM, _WIDEST_MM)),
        )

    def patch(self) -> Patch:
        return Patch(self._sizes, *self.window)
