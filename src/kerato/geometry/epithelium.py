"""Zone values of the epithelial thickness map, in µm."""

from functools import cache

import numpy as np

from kerato.domain.eye import Eye
from kerato.geometry.cornea import Cornea
from kerato.geometry.coverage import RASTER_STEP_MM, NotMeasurable, raster_at
from kerato.geometry.zones import Zone, lattice

_NEEDED_PERCENT = 90


def central(cornea: Cornea) -> tuple[float]:
    return (_measured(cornea, lattice(1.0, RASTER_STEP_MM), "the central 2 mm")[1].mean(),)


def spread(cornea: Cornea) -> tuple[float, float, float, float, float]:
    """Over the central 6 mm: the thinnest value with its x and y, the thickest, and the standard deviation."""
    zone, values = _measured(cornea, lattice(3.0, RASTER_STEP_MM), "the central 6 mm")
    thinnest = zone.where(values <= values.min() + 1e-9)
    return values.min(), thinnest.x.mean(), thinnest.y.mean(), values.max(), values.std()


def sector(cornea: Cornea, eye: Eye | None, name: str) -> tuple[float]:
    """The mean over a quarter of the ring between the 2 and 5 mm circles."""
    if eye is None and cornea.epithelium_um is not None:
        raise NotMeasurable("The export does not say which eye this is.", "no_eye")
    return (_measured(cornea, _quarter(eye or Eye.OS, name), f"the {name} sector")[1].mean(),)


@cache
def _quarter(eye: Eye, name: str) -> Zone:
    zone = lattice(2.5, RASTER_STEP_MM)
    temporal = zone.x * eye.temporal_sign
    along = {"superior": zone.y, "inferior": -zone.y, "temporal": temporal, "nasal": -temporal}[name]
    radii = np.hypot(zone.x, zone.y)
    return zone.where((radii > 1 + 1e-9) & (along > radii * np.sqrt(0.5) + 1e-9))


def _measured(cornea: Cornea, zone: Zone, name: str) -> tuple[Zone, np.ndarray]:
    thickness_um, coverage = cornea.epithelium
    coverage.require(zone, _NEEDED_PERCENT, name)
    values = raster_at(thickness_um, zone.x, zone.y)
    return zone.where(np.isfinite(values)), values[np.isfinite(values)]
