"""The scales, grid and legend around a study's chart.

A report has some 25 charts, and Matplotlib's own ticks and layout take two thirds of their time. Plain text at
measured margins looks the same.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from kerato.reports.theme import MUTED, RULE

SERIES_ID = "series"  # the gid of the lines that a legend explains
_SIZE_PT, _LINE_PT, _GAP_PT, _KEY_PT = 10.5, 15, 5, 45
_SLANT_DEG = 55
_USUAL_BOTTOM_PT = 55  # a figure grows by whatever more its labels and legend need


@dataclass(frozen=True)
class Scale:
    title: str
    limits: tuple[float, float]
    ticks: Mapping[float, str]
    ruled: bool = True
    size_pt: float = _SIZE_PT

    @classmethod
    def of_numbers(cls, title: str, low: float, high: float) -> "Scale":
        margin = 0.04 * (high - low) or 1
        low, high = low - margin, high + margin
        shown = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
        return cls(title, (low, high), {tick: f"{round(tick, 15):z.10g}".replace("-", "−") for tick in shown})

    @classmethod
    def of_shares(cls, title: str) -> "Scale":
        return cls(title, (-0.02, 1.02), {step / 5: f"{step / 5:.0%}" for step in range(6)})

    @classmethod
    def of_names(
        cls, title: str, names: Sequence[str], *, downward: bool = False, size_pt: float = _SIZE_PT
    ) -> "Scale":
        """The names stand at 0, 1, 2, ..."""
        first, last = -0.5, len(names) - 0.5
        return cls(
            title, (last, first) if downward else (first, last), dict(enumerate(map(short, names))), False, size_pt
        )


def short(label: str) -> str:
    return label if len(label) <= 40 else f"{label[:39]}…"


def framed(figure: Figure, across: Scale, up: Scale, keys: Sequence[str] = (), *, ruled: bool = True) -> Axes:
    """Axes to draw on, with room below for a `legend` of `keys`. The figure has 72 pixels to the inch."""
    figure.set_layout_engine(None)
    width, height = figure.bbox.size
    left = _GAP_PT + _LINE_PT * bool(up.title) + _widest(up.ticks.values(), up.size_pt) + _GAP_PT
    longest = _widest(across.ticks.values(), across.size_pt)
    slanted = longest * len(across.ticks) > width - left
    depth, slant_rad = float(_LINE_PT), math.radians(_SLANT_DEG)
    if slanted:
        depth, left = longest * math.sin(slant_rad) + _GAP_PT, max(left, longest * math.cos(slant_rad))
    foot = _GAP_PT + _LINE_PT * math.ceil(len(keys) / _key_columns(width, keys))
    bottom = foot + _LINE_PT * bool(across.title) + depth + _GAP_PT
    left, height = min(left, 0.6 * width), height + max(0, bottom - _USUAL_BOTTOM_PT)
    figure.set_figheight(height / 72)
    right, top = width - 3 * _GAP_PT, height - _GAP_PT
    axes = figure.add_axes((left / width, bottom / height, (right - left) / width, (top - bottom) / height))
    axes.set_axis_off()
    axes.set_xlim(across.limits)
    axes.set_ylim(up.limits)

    def write(x: float, y: float, text: str, **style: Any) -> None:
        figure.text(x / width, y / height, text, rotation_mode="anchor", **style)

    slant = {"rotation": _SLANT_DEG, "ha": "right", "va": "center"} if slanted else {"ha": "center", "va": "top"}
    for tick, label in across.ticks.items():
        x = axes.transData.transform((tick, 0))[0]
        write(x, bottom - _GAP_PT, label, color=MUTED, size=across.size_pt, **slant)
    for tick, label in up.ticks.items():
        y = axes.transData.transform((0, tick))[1]
        write(left - _GAP_PT, y, label, color=MUTED, size=up.size_pt, ha="right", va="center_baseline")
    write((left + right) / 2, foot + _GAP_PT, across.title, ha="center")
    write(_LINE_PT - 2, (bottom + top) / 2, up.title, ha="center", rotation=90)
    if ruled:
        _rule(axes, across, up)
    return axes


def legend(axes: Axes, keys: Sequence[str]) -> None:
    # Labels are passed outright, since Matplotlib would hide one that starts with an underscore.
    handles = [artist for artist in axes.get_children() if artist.get_gid() == SERIES_ID]
    columns = _key_columns(axes.figure.bbox.width, keys)
    axes.figure.legend(handles, list(map(short, keys)), loc="lower center", ncols=columns, borderaxespad=0)


def _rule(axes: Axes, across: Scale, up: Scale) -> None:
    (x0, x1), (y0, y1), gap = across.limits, up.limits, (np.nan, np.nan)
    grid = [point for x in across.ticks if across.ruled for point in ((x, y0), (x, y1), gap)]
    grid += [point for y in up.ticks if up.ruled for point in ((x0, y), (x1, y), gap)]
    axes.plot(*np.transpose(grid), color=RULE, linewidth=0.5, zorder=0)
    axes.plot([x0, x0, x1], [y1, y0, y0], color=MUTED, linewidth=0.6, clip_on=False)


def _key_columns(width_pt: float, keys: Sequence[str]) -> int:
    return max(1, int(width_pt // (_widest(map(short, keys), _SIZE_PT) + _KEY_PT)))


def _widest(labels: Iterable[str], size_pt: float) -> float:
    font = FontProperties(size=size_pt)
    longest = sorted(labels, key=len)[-3:]
    return max((text_to_path.get_text_width_height_descent(label, font, False)[0] for label in longest), default=0)
