"""From a device's height map to a surface, by least squares."""

import numpy as np

from kerato.domain.scan import Grid
from kerato.geometry.coverage import Coverage, NotMeasurable
from kerato.geometry.design import Design, design_for
from kerato.geometry.detail import NARROWEST_MM, find_patch
from kerato.geometry.polynomial import PolynomialFit
from kerato.geometry.surface import FIT_RADIUS_MM, FittedSurface, Patch, Polynomial
from kerato.geometry.zones import ZONE_RADIUS_MM

LEAST_PERCENT = 50  # of the 8 mm zone
SPIKE_UM = 10.0
ROUGHEST_UM = 8.0
MISFIT_UM = 0.045  # real Pentacam surfaces leave less; a cone that leaves this much has lost about 0.5 D of its Kmax

_USUAL_DEGREE, _SHARP_DEGREE = 18, 28
_SURE_WIDTH_MM = 0.5  # of a plain Gaussian patch; one with a shape of its own needs twice this
_SPIKE_ROUNDS = 6
_MOST_PATCHES = 2


def fit_surface(subject: str, grid: Grid, heights_mm: np.ndarray) -> FittedSurface:
    design = design_for(grid, _USUAL_DEGREE)
    zone, heights = design.zone, heights_mm.ravel()[design.cells]
    measured = np.isfinite(heights)
    percent = 100 * zone.weights[measured & design.in_zone].sum() * (FIT_RADIUS_MM / ZONE_RADIUS_MM) ** 2
    if percent < LEAST_PERCENT:
        raise NotMeasurable(
            f"The {subject} covers {int(percent)}% of the central 8 mm, and {LEAST_PERCENT}% is needed."
        )

    fit = _fit_without_spikes(design, heights, measured)
    if fit.residual_um > ROUGHEST_UM:
        raise NotMeasurable(
            f"The heights of the {subject} lie {fit.residual_um:.0f} µm (RMS) off any smooth surface.", "rough_surface"
        )
    fit, patches, fine = _followed_closely(grid, fit)
    kept = np.isfinite(heights_mm)
    kept.flat[design.cells] = fit.used
    coverage = Coverage.of(subject, grid, kept)
    coverage.require_centre(1, 90)
    spikes = int(measured.sum() - fit.used.sum())
    polynomial = Polynomial(fit.coefficients())
    return FittedSurface(coverage, polynomial, patches, fit.residual_um, fit.misfit_um, fine, spikes)


def _fit_without_spikes(design: Design, heights_mm: np.ndarray, used: np.ndarray) -> PolynomialFit:
    """One wild cell would otherwise become a cone."""
    for _ in range(_SPIKE_ROUNDS):
        fit = PolynomialFit(design, heights_mm, used)
        # A spike drags its neighbours along, so only the worst go in each round.
        spikes = abs(fit.misses_um) > max(SPIKE_UM, 5 * fit.residual_um, abs(fit.misses_um).max() / 4)
        if not spikes.any():
            break
        used = used & ~spikes
    return fit


def _followed_closely(grid: Grid, plain: PolynomialFit) -> tuple[PolynomialFit, tuple[Patch, ...], bool]:
    """The fit, its patches, and whether the map has detail at the limit of what its heights resolve.

    Real shape yields to patches or to higher degrees. A device's artefacts do not, and would only add ripples.
    """

    def explains(fit: PolynomialFit) -> bool:
        return fit.misfit_um < max(MISFIT_UM, plain.misfit_um / 3)

    fit, zone, fine = plain, plain.design.zone, False
    patches: list[Patch] = []
    while len(patches) < _MOST_PATCHES and (patch := find_patch(fit)):
        fine |= patch.width_mm < _SURE_WIDTH_MM * (2 if patch.degree else 1)
        if patch.width_mm <= NARROWEST_MM:  # a few stray cells, which a patch would turn into a cone
            break
        patches.append(patch)
        fit = PolynomialFit(fit.design, fit.heights_mm - patch.evaluate(zone.x, zone.y, 1)[0], fit.used)
    if fit.misfit_um > MISFIT_UM:
        sharper = PolynomialFit(design_for(grid, _SHARP_DEGREE), plain.heights_mm, plain.used)
        if explains(sharper) and sharper.misfit_um < fit.misfit_um:
            return sharper, (), fine or sharper.degree > _USUAL_DEGREE
    return (fit, tuple(patches), fine) if explains(fit) else (plain, (), fine)
