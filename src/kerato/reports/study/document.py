"""A study's report as data: sections of blocks, which become one HTML file and the tables and figures beside it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kerato.domain.hints import without_hints
from kerato.reports import wording
from kerato.reports.html import render
from kerato.reports.picture import Picture
from kerato.stats.estimate import Estimate, Test

_TONES = {"good": "good", "caution": "watch", "poor": "alert"}


@dataclass(frozen=True)
class Shown:
    """A cell that reads one way on the page and holds its number in the export."""

    value: Estimate | float | str | None
    text: str


Cell = str | int | float | Estimate | Test | Shown | None


def share(value: Estimate | float) -> Shown:
    return Shown(value, value.show(percent=True) if isinstance(value, Estimate) else wording.percent(value))


@dataclass(frozen=True)
class Text:
    text: str
    tone: str = ""  # or "warning"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]

    def shown(self) -> list[str]:
        return list(map(without_hints, self.items))


@dataclass(frozen=True)
class Equation:
    text: str


@dataclass(frozen=True)
class Chart:
    name: str  # the stem of its exported file
    caption: str
    picture: Picture
    wide: bool = False  # other charts that follow each other stand side by side


@dataclass(frozen=True)
class Sheet:
    name: str  # the stem of its CSV file; empty for a table that is only shown
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False  # shown on request
    shown_rows: int | None = 500  # the CSV file has them all; 0 for a table that is only exported

    @property
    def text_columns(self) -> int:
        """The leading columns that hold nothing but words, and so align left."""
        wordy = [all(isinstance(row[place], str) for row in self.rows) for place in range(1, len(self.header))]
        return 1 + [*wordy, False].index(False)

    def shown(self) -> list[list[str]]:
        return [[_shown(cell) for cell in row] for row in self.rows[: self.shown_rows]]

    def exported(self) -> list[dict[str, Any]]:
        """Unrounded, with the ends of an interval in columns of their own."""
        values = [[cell.value if isinstance(cell, Shown) else cell for cell in row] for row in self.rows]
        ranged = [any(isinstance(cell, Estimate) for cell in column) for column in zip(*values, strict=True)]
        names = [
            f"{name} ({place + 1})" if name in self.header[:place] else name for place, name in enumerate(self.header)
        ]
        return [dict(_exported(names, ranged, row)) for row in values]


Block = Text | Bullets | Equation | Chart | Sheet


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    def runs(self) -> list[list[Block]]:
        """The blocks, with narrow charts that follow each other gathered together."""
        runs: list[list[Block]] = []
        for block in self.blocks:
            if runs and all(isinstance(each, Chart) and not each.wide for each in (runs[-1][-1], block)):
                runs[-1].append(block)
            else:
                runs.append([block])
        return runs


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    headline: str
    summary: Sequence[str]
    tone: str  # good, caution or poor
    key_figures: Sequence[tuple[str, str]]  # in "0.91 (0.85 to 0.96)" the bracket is set small
    simulated: bool
    sections: Sequence[Section]

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    def html(self) -> str:
        figures = [(label, *text.removesuffix(")").partition(" (")[::2]) for label, text in self.key_figures]
        return render(
            "study/report.html",
            report=self,
            simulated=self.simulated,
            tone=_TONES[self.tone],
            figures=figures,
            contents=[(f"part-{number}", section.title) for number, section in enumerate(self.sections, 1)],
            kind=lambda block: type(block).__name__,
            plain=without_hints,
        )


def significant(value: float) -> str:
    """Three significant figures, without an exponent for any size that a reader will meet."""
    if not math.isfinite(value) or value == 0:
        return wording.number(value, 0)
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:.2e}".replace("-", "−")
    return wording.number(value, max(0, 2 - math.floor(math.log10(abs(value)))))


def _shown(cell: Cell) -> str:
    match cell:
        case Shown():
            return cell.text
        case Test():
            return f"not valid: {cell.reason}" if cell.p is None else wording.p_value(cell.p)
        case Estimate(value, low, high) if math.isnan(low) or math.isnan(value):
            return significant(value)
        case Estimate(value, low, high) if 0.1 <= max(abs(low), abs(high)) <= 1:
            return f"{wording.number(value, 3)} ({wording.number(low, 3)} to {wording.number(high, 3)})"
        case Estimate(value, low, high):
            return f"{significant(value)} ({significant(low)} to {significant(high)})"
        case float():
            return significant(cell)
    return wording.UNKNOWN if cell is None else without_hints(str(cell))


def _exported(names: Sequence[str], ranged: Sequence[bool], row: Sequence[Cell]) -> Iterator[tuple[str, Any]]:
    for name, has_interval, cell in zip(names, ranged, row, strict=True):
        if isinstance(cell, Test):
            cell = _shown(cell) if cell.p is None else cell.p
        elif isinstance(cell, str):
            cell = without_hints(cell)
        yield name, cell.value if isinstance(cell, Estimate) else cell
        if has_interval:
            yield f"{name}, 95% low", cell.low if isinstance(cell, Estimate) else None
            yield f"{name}, 95% high", cell.high if isinstance(cell, Estimate) else None
