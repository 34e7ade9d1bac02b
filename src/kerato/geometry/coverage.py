"""Where a map was measured, and the refusal of a measure whose zone was not."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from kerato.domain.errors import KeratoError, Note
from kerato.domain.scan import Grid, PolarGrid, SquareGrid
from kerato.geometry.zones import ZONE_RADIUS_MM, Zone, lattice

RASTER_STEP_MM = 0.1
RASTER = SquareGrid.centred(5.2, RASTER_STEP_MM)
_RASTER_X, _RASTER_Y = RASTER.positions()
_RASTER_RADII = np.hypot(_RASTER_X, _RASTER_Y)
_CENTRE = len(RASTER.x_mm) // 2
_DEEPEST_CELLS = 7


class NotMeasurable(KeratoError):
    """The scan does not hold what a measure needs."""

    def __init__(self, text: str, code: str = "coverage") -> None:
        super().__init__(text)
        self.note = Note(code, text)


@dataclass(frozen=True, eq=False)
class Coverage:
    subject: str  # such as "front surface"
    depth_cells: np.ndarray  # on RASTER: 0 in a gap, 1 at its edge, and so on inwards

    @classmethod
    def of(cls, subject: str, grid: Grid, measured: np.ndarray) -> "Coverage":
        cells, on_grid = _nearest_cells(grid, measured.shape)
        inside = measured.ravel()[cells] & on_grid
        inside = _eroded(~_eroded(~inside))  # closes holes of up to 0.2 mm, which the fit bridges safely
        depth = np.zeros(inside.shape, np.uint8)
        for _ in range(_DEEPEST_CELLS):
            depth += inside
            inside = _eroded(inside)
        return cls(subject, depth)

    @cached_property
    def whole_mm(self) -> float:
        """The radius within which nothing is missing. It spares most scans every look-up."""
        return float(_RASTER_RADII[self.depth_cells == 0].min(initial=_RASTER_RADII.max())) - RASTER_STEP_MM

    @cached_property
    def percent(self) -> float:
        """Of the central 8 mm."""
        zone = lattice(ZONE_RADIUS_MM, RASTER_STEP_MM)
        return 100.0 if self.whole_mm > ZONE_RADIUS_MM else 100 * float(self.covers(zone.x, zone.y).mean())

    def depth_mm(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far each point lies from the nearest gap, up to 0.7 mm."""
        return raster_at(self.depth_cells, x, y) * RASTER_STEP_MM

    def covers(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return raster_at(self.depth_cells, x, y) > 0

    def require(self, zone: Zone, percent: int, name: str) -> None:
        if zone.reach_mm > self.whole_mm and (found := 100 * zone.mean(self.covers(zone.x, zone.y)) + 1e-6) < percent:
            raise NotMeasurable(f"The {self.subject} covers {int(found)}% of {name}, and {percent}% is needed.")

    def require_centre(self, diameter_mm: float, percent: int) -> None:
        self.require(lattice(diameter_mm / 2, RASTER_STEP_MM), percent, f"the central {diameter_mm:g} mm")


def raster_at(raster: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The nearest cell's value."""
    # Rounding twice keeps a point that lies midway between cells from depending on its last bit.
    row, column = np.rint(np.rint(np.array([y, x]) * (1e6 / RASTER_STEP_MM)) / 1e6).astype(np.intp) + _CENTRE
    return raster.take(np.ravel_multi_index((row, column), raster.shape, mode="clip"))


def resampled(grid: Grid, values: np.ndarray, onto: SquareGrid = RASTER) -> np.ndarray:
    """A map on another grid, by bilinear interpolation among the cells that were measured."""
    cells, shares = _corners(grid, values.shape, onto)
    measured = np.isfinite(values)
    total, weight = (
        np.einsum("kij,kij->ij", shares, part.take(cells)) for part in (np.nan_to_num(values), 1.0 * measured)
    )
    return total / np.where(weight > 0.25, weight, np.nan)


@lru_cache(maxsize=4)
def _corners(grid: Grid, shape: tuple[int, ...], onto: SquareGrid) -> tuple[np.ndarray, np.ndarray]:
    """The four cells around each point, and their shares of it."""
    row, column = grid.place(*onto.positions())
    rows, columns = np.add.outer([0, 0, 1, 1], np.floor(row)), np.add.outer([0, 1, 0, 1], np.floor(column))
    cells, on_grid = _cells(grid, shape, rows, columns)
    return cells, (1 - abs(row - rows)) * (1 - abs(column - columns)) * on_grid


@lru_cache(maxsize=4)
def _nearest_cells(grid: Grid, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    row, column = grid.place(_RASTER_X, _RASTER_Y)
    return _cells(grid, shape, np.rint(np.round(row, 6)), np.rint(np.round(column, 6)))


def _cells(grid: Grid, shape: tuple[int, ...], row: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices into a map, and whether each lies on it."""
    if isinstance(grid, PolarGrid):
        column = column % grid.meridians
    on_grid = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    return np.where(on_grid, row * shape[1] + column, 0).astype(np.intp), on_grid


def _eroded(mask: np.ndarray) -> np.ndarray:
    """True where the whole 3 × 3 neighbourhood is. Written out because importing SciPy costs more than a scan."""
    rows = mask.copy()
    rows[1:] &= mask[:-1]
    rows[:-1] &= mask[1:]
    both = rows.copy()
    both[:, 1:] &= rows[:, :-1]
    both[:, :-1] &= rows[:, 1:]
    return both
