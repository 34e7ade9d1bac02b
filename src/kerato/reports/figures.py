"""Matplotlib charts in one style, safe to draw from several threads."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.rcsetup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager

from kerato.reports.picture import Picture
from kerato.reports.theme import FONT_FAMILIES, FONTS, INK, MUTED, RULE, SERIES

# The semibold face stands as "bold", a weight that the fallback family has too.
fontManager.ttflist[:0] = [
    FontEntry(fname=str(FONTS / f"SourceSansPro-{face}.otf"), name=FONT_FAMILIES[0], weight=weight, size="scalable")
    for face, weight in [("Regular", 400), ("Semibold", 700)]
]

_STYLE: dict[Any, Any] = {
    "font.family": list(FONT_FAMILIES),
    "font.size": 10.5,
    "text.color": INK,
    "text.parse_math": False,  # a column named "$a_b$" is text
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=SERIES),
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titley": 1,  # stating it saves measuring every tick label to find it
    "axes.titlesize": 11.5,
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.fontsize": 10,
    "savefig.dpi": 100,  # for the parts that are rasterised
    "svg.hashsalt": "kerato",  # the same result gives the same bytes
}
# Matplotlib's settings and font cache belong to the whole process.
_LOCK = threading.RLock()


@contextmanager
def drawing(width_in: float = 5.6, height_in: float = 3.6) -> Iterator[Figure]:
    """An empty figure in Kerato's style. Draw it and call `picture` inside the block."""
    with _LOCK, matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # SVG has 72 points to the inch, so text that the layout has measured is not measured again.
        yield Figure(figsize=(width_in, height_in), dpi=72, layout="constrained")


def picture(figure: Figure, alt: str) -> Picture:
    FigureCanvasSVG(figure)
    if engine := figure.get_layout_engine():
        # Left to itself, Matplotlib draws the whole figure once more to lay it out.
        engine.execute(figure)
        figure.set_layout_engine(None)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return Picture(text.getvalue(), alt)
