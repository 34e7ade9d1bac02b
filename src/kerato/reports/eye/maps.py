"""Corneal maps as the examiner sees the eye: +x to the right, +y up.

Matplotlib's contour engine traces the bands straight into an SVG template. A patient's page holds some twenty maps,
and a whole Matplotlib figure for each would take seconds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from contourpy import FillType, contour_generator
from numpy.typing import NDArray

from kerato.domain.eye import Eye
from kerato.geometry import MAP_AXIS_MM, Cornea, corneal_maps
from kerato.reports import theme
from kerato.reports.eye.scales import CHANGE_SCALES, SCALES, Scale
from kerato.reports.html import render
from kerato.reports.picture import Picture
from kerato.reports.wording import measure, number

Grid = NDArray[np.float64]

# The usual four-map display, in reading order.
FOUR_MAPS = ("axial_front_d", "elevation_front_um", "thickness_um", "elevation_back_um")

_UNITS_PER_MM = 106  # so that the disc of eye/map.svg ends at 4.1 mm, inside every map's stepped edge
_READING_PLACES_MM = [(0.0, 0.0)] + [
    (radius * np.cos(angle), radius * np.sin(angle))
    for radius, count in [(1.9, 6), (3.3, 10)]
    for angle in np.pi / 2 + np.linspace(0, 2 * np.pi, count, endpoint=False)
]


@dataclass(frozen=True)
class _Mark:
    kind: str
    text: str
    x_mm: float
    y_mm: float


def map_pictures(
    maps: Mapping[str, Grid], eye: Eye, measures: Mapping[str, float | None], names: Sequence[str] = tuple(SCALES)
) -> dict[str, Picture]:
    """Those of the named maps that the scan has, with Kmax and the thinnest point marked."""
    marks = list(_marks(measures))
    return {name: _draw(maps[name], SCALES[name], eye, marks) for name in names if name in maps}


def difference_pictures(
    earlier: Cornea, later: Cornea, eye: Eye, measures: Mapping[str, float | None]
) -> dict[str, Picture]:
    """Later minus earlier, where both scans measured. `measures` are the later scan's, and place the marks."""
    before, after = corneal_maps(earlier), corneal_maps(later)
    marks = list(_marks(measures))
    return {
        name: _draw(after[name] - before[name], scale, eye, marks)
        for name, scale in CHANGE_SCALES.items()
        if name in before and name in after
    }


def value_at(grid: Grid, x_mm: Grid | float, y_mm: Grid | float) -> Grid:
    """The nearest cell of a map."""
    step = MAP_AXIS_MM[1] - MAP_AXIS_MM[0]
    row, column = (np.rint((place - MAP_AXIS_MM[0]) / step).astype(int) for place in (y_mm, x_mm))
    return grid[row, column]


def _marks(measures: Mapping[str, float | None]) -> Iterator[_Mark]:
    for kind, label, name in [("kmax", "Kmax", "kmax_d"), ("thinnest", "Thinnest", "thinnest_um")]:
        value, x_mm, y_mm = (measures.get(key) for key in (name, f"{kind}_x_mm", f"{kind}_y_mm"))
        if value is not None and x_mm is not None and y_mm is not None:
            yield _Mark(kind, f"{label} {measure(value, name)}", x_mm, y_mm)


def _draw(grid: Grid, scale: Scale, eye: Eye, marks: Sequence[_Mark]) -> Picture:
    alt = f"{scale.title}, {eye.side} eye ({eye})." + "".join(
        f" {mark.text} at x {number(mark.x_mm, 1)}, y {number(mark.y_mm, 1)} mm." for mark in marks
    )
    # Warm is at the top of every colour bar.
    order = slice(None, None, -1 if scale.warm > scale.cool else 1)
    svg = render(
        "eye/map.svg",
        theme=theme,
        per_mm=_UNITS_PER_MM,
        alt=alt,
        scale=scale,
        eye=eye,
        marks=marks,
        bands=_bands(grid, scale),
        readings=_readings(grid, scale, marks),
        bar_colours=scale.colours[order],
        bar_labels=[_reading(edge, scale) for edge in scale.edges[order]],
    )
    return Picture(svg, alt)


def _bands(grid: Grid, scale: Scale) -> Iterator[tuple[str, str]]:
    """Each colour with the SVG path of its area."""
    axis = MAP_AXIS_MM * _UNITS_PER_MM
    contours = contour_generator(axis, -axis, grid, fill_type=FillType.ChunkCombinedOffset)
    for colour, (low, high) in zip(scale.colours, pairwise([-np.inf, *scale.edges, np.inf]), strict=True):
        (points,), (offsets,) = contours.filled(low, high)[:2]
        if points is not None and offsets is not None:
            flat = np.rint(points).astype(int).ravel().tolist()
            rings = (" ".join(map(str, flat[2 * start : 2 * end])) for start, end in pairwise(offsets.tolist()))
            yield colour, "".join(f"M{ring}Z" for ring in rings)


def _readings(grid: Grid, scale: Scale, marks: Sequence[_Mark]) -> Iterator[tuple[float, float, str, bool]]:
    """Numbers on the map, so that it reads without its colours: place, text and whether the ground is dark."""
    for x_mm, y_mm in _READING_PLACES_MM:
        value = float(value_at(grid, x_mm, y_mm))
        covered = any(abs(x_mm - mark.x_mm) < 0.66 and abs(y_mm - mark.y_mm) < 0.42 for mark in marks)
        if np.isfinite(value) and not covered:
            red, green, blue = bytes.fromhex(scale.colours[int(scale.band(value))][1:])
            yield x_mm, y_mm, _reading(value, scale), 0.3 * red + 0.59 * green + 0.11 * blue < 115


def _reading(value: float, scale: Scale) -> str:
    return number(value, scale.decimals, signed=scale.signed and round(value, scale.decimals) != 0)
