"""The error of Kmax on shapes that no real scan of ours has: `python -m benchmarks.hard_shapes [SEED]`."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kerato.assessment.scans import assess
from kerato.domain.eye import Eye
from kerato.geometry.keratometry import kmax
from kerato.simulate.corneas import CorneaShape
from kerato.simulate.exports import simulated_scan

Heights = Callable[[np.ndarray, np.ndarray], np.ndarray]

_EYES = 60
_DOUBTS = ("rough_surface", "fine_detail")
_PROFILES = (lambda q: 1 / (1 + q / 4) ** 2, lambda q: np.maximum(1 - q / 8, 0) ** 4, lambda q: 1 / np.cosh(np.sqrt(q)))


def _gaussian(square: np.ndarray) -> np.ndarray:
    return np.exp(-square / 2)


def _bump(
    rng: np.random.Generator, widths_mm: tuple[float, float], profile=_gaussian, oval: float = 1, sign=-1
) -> Heights:
    """Adds 3 to 30 D at its centre."""
    width_mm, offset_mm, angle = rng.uniform(*widths_mm), rng.uniform(0, 3), rng.uniform(0, 2 * np.pi)
    height_mm, x_mm, y_mm = (
        rng.uniform(3, 30) / 337.5 * width_mm**2,
        offset_mm * np.cos(angle),
        offset_mm * np.sin(angle),
    )
    return lambda x, y: sign * height_mm * profile((oval * (x - x_mm) ** 2 + (y - y_mm) ** 2 / oval) / width_mm**2)


def _graft_rim(rng: np.random.Generator) -> Heights:
    width_mm, height_mm, radius_mm, x_mm = rng.uniform([0.2, -0.03, 3.5, -0.4], [0.6, 0.03, 4.1, 0.4])
    return lambda x, y: height_mm * (1 + x / 10) * _gaussian((np.hypot(x - x_mm, y) - radius_mm) ** 2 / width_mm**2)


def _kinds(rng: np.random.Generator) -> Iterator[tuple[str, Callable[[], Heights]]]:
    for widths_mm in ((1.0, 1.8), (0.5, 1.0), (0.3, 0.5)):
        yield f"Gaussian cone, SD {widths_mm[0]} to {widths_mm[1]} mm", lambda widths=widths_mm: _bump(rng, widths)
    yield (
        "Other oval cones, 0.45 to 1.1 mm",
        lambda: _bump(rng, (0.45, 1.1), rng.choice(_PROFILES), rng.uniform(0.7, 1.4)),
    )
    yield "Pit of a scar, 0.3 to 0.8 mm", lambda: _bump(rng, (0.3, 0.8), sign=1)
    yield "Graft's rim", lambda: _graft_rim(rng)


def _error(rng: np.random.Generator, added: Heights) -> tuple[float, bool, float]:
    """In D; whether it was warned of; and the true Kmax."""
    base = CorneaShape(rng.uniform(5.5, 8), rng.uniform(-1, -0.6), astigmatism_d=rng.uniform(0, 6))

    def front_mm(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return base.front_mm(x, y) + added(x, y)

    scan = simulated_scan(base, Eye.OD)
    eye = assess(replace(scan, front_mm=np.round(scan.front_mm + added(*scan.grid.positions()), 3), back_mm=None))
    true_d = kmax(replace(base.exact, front=replace(base.exact.front, formula=front_mm)))[0]
    return abs(eye.computed["kmax_d"] - true_d), any(note.code in _DOUBTS for note in eye.warnings), true_d


def main(seed: int) -> None:
    rng = np.random.default_rng(seed)
    print(f"| Shape, {_EYES} eyes each | Steepest, D | Median error, D | Warned | Largest error if not, D | If so, D |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, added in _kinds(rng):
        errors, warned, true_d = map(np.array, zip(*(_error(rng, added()) for _ in range(_EYES)), strict=True))
        largest = " | ".join(f"{part.max():.2f}" if part.size else "" for part in (errors[~warned], errors[warned]))
        print(f"| {name} | {true_d.max():.0f} | {np.median(errors):.2f} | {warned.sum()} | {largest} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
