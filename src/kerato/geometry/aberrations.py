"""Zernike terms of the front surface's wavefront over 6 mm, centred on the vertex (ANSI Z80.28 signs)."""

from functools import cache
from math import comb

import numpy as np

from kerato.geometry.cornea import Cornea
from kerato.geometry.zones import disc

CORNEAL_INDEX = 1.376
_RADIUS_MM = 3.0
_TERMS = [(order, frequency) for order in range(2, 8) for frequency in range(-order, order + 1, 2)]
_FOCUS_STEPS = 4


def aberrations(cornea: Cornea) -> tuple[float, ...]:
    """In µm: Z40, vertical and horizontal coma; then the RMS of coma, trefoil, astigmatism, higher orders and all."""
    cornea.front.coverage.require_centre(6, 95)
    terms = _wavefront_um(cornea)

    def rms(*chosen: tuple[int, int]) -> float:
        return float(np.linalg.norm([terms[term] for term in chosen]))

    return (
        terms[4, 0],
        terms[3, -1],
        terms[3, 1],
        rms((3, -1), (3, 1)),
        rms((3, -3), (3, 3)),
        rms((2, -2), (2, 2)),
        rms(*(term for term in _TERMS if term[0] > 2)),
        rms(*_TERMS),
    )


def _wavefront_um(cornea: Cornea) -> dict[tuple[int, int], float]:
    """The optical path from a distant point to the focus at which defocus is zero."""
    zone, projection = disc(_RADIUS_MM), _projection()
    z, square = cornea.depth_mm("front", zone.x, zone.y), zone.x**2 + zone.y**2
    defocus = projection[_TERMS.index((2, 0))]
    vergence = 2 * (CORNEAL_INDEX - 1) / CORNEAL_INDEX * (defocus @ z) / (defocus @ square)
    for _ in range(_FOCUS_STEPS):
        path = z + CORNEAL_INDEX * (np.sqrt(square + (1 / vergence - z) ** 2) - 1 / vergence)
        vergence -= 2 * (defocus @ path) / (CORNEAL_INDEX * (defocus @ square))
    return dict(zip(_TERMS, -1000 * projection @ path, strict=True))


@cache
def _projection() -> np.ndarray:
    zone = disc(_RADIUS_MM)
    rho, theta = np.hypot(zone.x, zone.y) / _RADIUS_MM, np.arctan2(zone.y, zone.x)
    return np.array([_zernike(*term, rho, theta) for term in _TERMS]) * zone.weights / zone.weights.sum()


def _zernike(order: int, frequency: int, rho: np.ndarray, theta: np.ndarray) -> np.ndarray:
    half = (order - abs(frequency)) // 2
    radial = sum(
        (-1) ** k * comb(order - k, k) * comb(order - 2 * k, half - k) * rho ** (order - 2 * k) for k in range(half + 1)
    )
    angular = np.sin(-frequency * theta) if frequency < 0 else np.cos(frequency * theta)
    return np.sqrt((order + 1) * (2 if frequency else 1)) * radial * angular
