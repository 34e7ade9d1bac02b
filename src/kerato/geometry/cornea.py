"""Both surfaces of one eye, in the device's frame, with the front vertex at the origin."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.scan import Scan
from kerato.geometry.coverage import RASTER, Coverage, NotMeasurable, resampled
from kerato.geometry.curvature import vertex_curvature
from kerato.geometry.fit import fit_surface
from kerato.geometry.peaks import find_peak
from kerato.geometry.surface import FittedSurface, Surface
from kerato.geometry.zones import ZONE_RADIUS_MM, lattice

Point = tuple[float, float, float]

_POSSIBLE_RADII_MM = (1.5, 25.0)
_MOST_STEPS = 2
_SETTLED_MM = 0.04  # a step that moves no further sideways leaves a few nanometres
_NO_BACK = Note("no_back_surface", "The export holds no usable back surface.")


@dataclass(frozen=True)
class Segment:
    front: Point
    back: Point

    @property
    def length_um(self) -> float:
        return 1000 * math.dist(self.front, self.back)

    def foot(self, point: Point) -> Point:
        """The point of this segment's line that is nearest to `point`."""
        along = np.subtract(self.back, self.front)
        return _point(self.front + along * (np.subtract(point, self.front) @ along) / (along @ along))

    def distance_mm(self, point: Point) -> float:
        return math.dist(point, self.foot(point))


@dataclass(frozen=True, eq=False)
class Cornea:
    front: Surface
    back: Surface | None = None
    epithelium_um: np.ndarray | None = None  # on the coverage raster
    no_back: Note = _NO_BACK  # why `back` is None

    def surface(self, side: str) -> Surface:
        if side == "front":
            return self.front
        if self.back is None:
            raise NotMeasurable(self.no_back.text, self.no_back.code)
        return self.back

    @cached_property
    def epithelium(self) -> tuple[np.ndarray, Coverage]:
        if self.epithelium_um is None:
            raise NotMeasurable("The export holds no epithelial map.", "no_epithelium")
        return self.epithelium_um, Coverage.of("epithelial map", RASTER, np.isfinite(self.epithelium_um))

    @cached_property
    def frame(self) -> np.ndarray:
        """Rows are the solid's x, y and z axes. Its z is the front normal at the vertex."""
        _, z_x, z_y = self.front.at_vertex[:3]
        x, y, z = _normals(z_x, z_y)
        return np.array(
            [[1 - x * x / (1 + z), -x * y / (1 + z), -x], [-x * y / (1 + z), 1 - y * y / (1 + z), -y], [x, y, z]]
        )

    @property
    def axis(self) -> Segment:
        depth_mm = 0.5 if self.back is None else self.back.at_vertex[0]
        return Segment((0.0, 0.0, 0.0), _point(self.frame[2] * depth_mm))

    @property
    def thinnest(self) -> Segment | None:
        try:
            return self.shortest_segment
        except NotMeasurable:
            return None

    @cached_property
    def shortest_segment(self) -> Segment:
        """As `thinnest`, but raises with the reason."""
        coverages = (self.front.coverage, self.surface("back").coverage)
        # A second step would matter only far from the thinnest point, where the first is long.
        _, x, y = find_peak(lambda x, y: -self.across(x, y, steps=1)[0], coverages, 1.0, "thinnest point")
        _, front, back = self.across(np.array(x), np.array(y))
        return Segment(_point(front), _point(back))

    def across(
        self, x: np.ndarray, y: np.ndarray, steps: int = _MOST_STEPS
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Thickness in µm along the front normal, and the ends of that line on the front and the back."""
        z, z_x, z_y = self.front.slopes(x, y)
        start, normal = np.array([x, y, z]), _normals(z_x, z_y)
        back = self.surface("back")
        length_mm = cast(back, start, normal, back.at_vertex[0], steps)
        return 1000 * length_mm, start, start + length_mm * normal

    def thickness_um(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """NaN where either end was not measured."""
        thickness, _, end = self.across(x, y)
        return np.where(self.front.covers(x, y) & self.surface("back").covers(end[0], end[1]), thickness, np.nan)

    def depth_mm(self, side: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A surface's height in the solid's frame."""
        surface = self.surface(side)
        start = self.frame[:2].T @ np.array([x, y])
        return cast(surface, start, self.frame[2], 0.0)


def cast(
    surface: Surface, start: np.ndarray, direction: np.ndarray, guess_mm: float, steps: int = _MOST_STEPS
) -> np.ndarray:
    """How far each ray runs before it meets the surface, by Halley's method."""
    length, (run_x, run_y, rise) = np.full(start[0].shape, guess_mm), direction
    for _ in range(steps):
        z, z_x, z_y, z_xx, z_xy, z_yy = surface.bends(start[0] + length * run_x, start[1] + length * run_y)
        closing = np.maximum(rise - z_x * run_x - z_y * run_y, 0.2)
        step = (z - start[2] - length * rise) / closing
        bend = z_xx * (run_x * run_x) + z_xy * (2 * run_x * run_y) + z_yy * (run_y * run_y)
        step /= np.maximum(1 - step * bend / (2 * closing), 0.5)
        # The limits matter only deep inside a gap, where the surface means nothing.
        length = np.minimum(np.maximum(length + step, -5), 5)
        if (step * step * (1 - rise * rise)).max(initial=0) < _SETTLED_MM**2:
            break
    return length


@lru_cache(maxsize=1)  # the Phoenix reader has just rebuilt the scan that is measured next
def rebuild(scan: Scan) -> Cornea:
    """Refuses a scan without a usable front. An unusable back costs only the measures that need it."""
    try:
        front = _corneal_surface("front surface", scan, scan.front_mm)
    except NotMeasurable as fault:
        raise KeratoError(located(str(fault), file=scan.source, remedy="Repeat the scan or its export.")) from None
    vertex_mm = front.at_vertex[0]
    epithelium = None if scan.epithelium_um is None else resampled(scan.grid, scan.epithelium_um)
    cornea = Cornea(front.lowered(vertex_mm), None, epithelium)
    if scan.back_mm is None:
        return cornea
    try:
        back = _corneal_surface("back surface", scan, scan.back_mm).lowered(vertex_mm)
    except NotMeasurable as fault:
        return replace(cornea, no_back=fault.note)
    zone = lattice(ZONE_RADIUS_MM, 0.25)
    crossed = zone.where(back.bridged(zone.x, zone.y) <= cornea.front.bridged(zone.x, zone.y))
    if crossed.x.size and (back.covers(crossed.x, crossed.y) & front.covers(crossed.x, crossed.y)).any():
        problem = "the back surface crosses the front one, which no cornea does"
        raise KeratoError(located(problem, file=scan.source, remedy="Repeat the scan or its export."))
    return replace(cornea, back=back)


def _corneal_surface(subject: str, scan: Scan, heights_mm: np.ndarray) -> FittedSurface:
    surface = fit_surface(subject, scan.grid, heights_mm)
    steepest, flattest = _POSSIBLE_RADII_MM
    if not 1 / flattest < vertex_curvature(surface) < 1 / steepest:
        raise NotMeasurable(
            f"The {subject} is not shaped like a cornea: its central radius is not between {steepest:g} and "
            f"{flattest:g} mm.",
            "not_a_cornea",
        )
    return surface


def _normals(z_x: np.ndarray, z_y: np.ndarray) -> np.ndarray:
    """Unit vectors that point into the eye."""
    return np.array([-z_x, -z_y, np.ones_like(z_x)]) / np.sqrt(1 + z_x**2 + z_y**2)


def _point(values: np.ndarray) -> Point:
    x, y, z = map(float, values)
    return x, y, z
