"""The figures that only a staging study has."""

import math
from collections.abc import Sequence
from itertools import cycle
from textwrap import fill, shorten
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.theme import BLUE, DASHES, INK, MARKERS, MUTED, SERIES, SKY
from kerato.stats.calibration import Calibration
from kerato.stats.ordinal.selection import Step
from kerato.studies.staging.coefficients import Coefficient, Effect
from kerato.studies.staging.resampling import Power
from kerato.studies.staging.result import Correlations

_MOST_DOTS = 400
_LEGEND_COLUMNS = 5


def _styles(count: int) -> list[dict[str, Any]]:
    looks = zip(range(count), cycle(SERIES), cycle(DASHES), cycle(MARKERS), strict=False)
    return [{"color": colour, "linestyle": dash, "marker": marker} for _, colour, dash, marker in looks]


def _short(labels: Sequence[str]) -> list[str]:
    return [label if len(label) <= 40 else f"{label[:39]}…" for label in labels]


def _probability_axis(axes: Axes, label: str) -> None:
    axes.set(ylabel=label, ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _legend(axes: Axes, labels: Sequence[str], columns: int) -> None:
    # Labels are passed outright, since Matplotlib would hide one that starts with an underscore.
    handles = [line for line in axes.lines if line.get_gid() == "series"]
    axes.figure.legend(handles, _short(labels), loc="outside lower center", ncols=columns)


def _plain_margins(axes: Axes, bottom_in: float) -> None:
    """For figures that come by the dozen: measuring their text for a layout takes as long as drawing them."""
    figure = cast(Figure, axes.figure)
    figure.set_layout_engine(None)
    figure.subplots_adjust(left=0.115, right=0.98, top=0.98, bottom=bottom_in / figure.get_figheight())


def correlation_plot(correlations: Correlations) -> Picture:
    count, labels = len(correlations.labels), _short(correlations.labels)
    side = min(10, 4.5 + 0.2 * count)
    with drawing(side, side * 0.88) as figure:
        axes = figure.subplots()
        lower = np.ma.masked_array(correlations.pearson, np.triu(np.ones((count, count), bool)))[1:, :-1]
        mesh = axes.pcolormesh(lower, cmap="RdBu_r", vmin=-1, vmax=1, edgecolor="white", rasterized=count > 40)
        places, size = np.arange(count - 1) + 0.5, min(10, 380 / count)
        axes.set_xticks(places, labels[:-1], rotation=55, ha="right", rotation_mode="anchor", size=size)
        axes.set_yticks(places, labels[1:], size=size)
        axes.invert_yaxis()
        axes.grid(False)
        axes.spines[:].set_visible(False)
        if count <= 12:
            for row, column in zip(*np.tril_indices(count - 1), strict=True):
                r = lower[row, column]
                ink = "white" if abs(r) > 0.6 else INK
                axes.text(column + 0.5, row + 0.5, f"{r:z.2f}", ha="center", va="center", size=8, color=ink)
        figure.colorbar(mesh, cax=axes.inset_axes((0.86, 0.6, 0.03, 0.38)), label="Pearson r", ticks=[-1, 0, 1])
        return picture(figure, "Pearson correlation of each pair of numeric predictors")


def path_plot(path: Sequence[Step], labels: dict[str, str]) -> Picture:
    with drawing(5.6, 1.1 + 0.21 * len(path)) as figure:
        axes = figure.subplots()
        axes.plot([step.aic for step in path], range(len(path)), marker="o")
        axes.set_yticks(range(len(path)), _short(["All predictors", *(f"− {labels[s.dropped]}" for s in path[1:])]))
        axes.set(xlabel="AIC", ylim=(len(path) - 0.5, -0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        return picture(figure, "AIC after each removal")


def stability_plot(shares: dict[str, float], selected: Sequence[str], labels: dict[str, str]) -> Picture:
    ranked = sorted(shares, key=lambda name: -shares[name])
    with drawing(5.6, 1.4 + 0.19 * len(ranked)) as figure:
        axes = figure.subplots()
        for kept, colour, label in ((True, BLUE, "In the model"), (False, "white", "Not in the model")):
            if places := [place for place, name in enumerate(ranked) if (name in selected) == kept]:
                axes.barh(places, [shares[ranked[place]] for place in places], 0.7, color=colour, ec=BLUE, label=label)
        axes.set_yticks(range(len(ranked)), _short([labels[name] for name in ranked]))
        axes.set(xlabel="Resamples that kept it", xlim=(0, 1), ylim=(len(ranked) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(False, axis="y")
        figure.legend(loc="outside lower center", ncols=2)
        return picture(figure, "The share of bootstrap resamples that kept each predictor")


def odds_ratio_plot(rows: Sequence[Coefficient]) -> Picture:
    ratios = [row.odds_ratio_per_step for row in rows]
    value, low, high = np.clip([(each.value, each.low, each.high) for each in ratios], 1e-6, 1e6).T
    with drawing(5.6, 1.1 + 0.26 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(1, color=MUTED, linewidth=0.8)
        axes.errorbar(value, range(len(rows)), xerr=[value - low, high - value], fmt="s")
        axes.set_yticks(range(len(rows)), _short([row.label for row in rows]))
        axes.set(xscale="log", xlabel="Odds ratio of a higher level", ylim=(len(rows) - 0.5, -0.5))
        left, right = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right / left < 100 else (1,), numticks=6))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
        return picture(figure, "Odds ratios with 95% intervals")


def effect_plot(effect: Effect, levels: Sequence[str]) -> Picture:
    with drawing(5.6, 3.0) as figure:
        axes = figure.subplots()
        discrete = isinstance(effect.values, tuple) or len(effect.values) <= 2
        for level, style in enumerate(_styles(len(levels))):
            chances, colour = effect.probabilities[:, level], style["color"]
            if discrete:
                x = np.arange(len(chances)) + (level - (len(levels) - 1) / 2) * 0.4 / len(levels)
                axes.plot(x, chances, color=colour, marker=style["marker"], linestyle="", gid="series")
            else:
                x = np.asarray(effect.values)
                axes.plot(x, chances, color=colour, linestyle=style["linestyle"], gid="series")
            if effect.intervals is not None and discrete:
                axes.vlines(x, *effect.intervals[:, level].T, color=colour)
            elif effect.intervals is not None:
                axes.fill_between(x, *effect.intervals[:, level].T, color=colour, alpha=0.15, linewidth=0)
        if discrete:
            names = [value if isinstance(value, str) else f"{value:g}" for value in effect.values]
            axes.set_xticks(range(len(names)), _short(names), rotation=45 * (len(names) > 5))
            axes.set_xlim(-0.5, len(names) - 0.5)
        axes.set_xlabel(shorten(effect.label, 70))
        _probability_axis(axes, "Probability")
        _legend(axes, levels, _LEGEND_COLUMNS)
        if not discrete or len(effect.values) <= 5:
            _plain_margins(axes, 0.6 + 0.22 * math.ceil(len(levels) / _LEGEND_COLUMNS))
        return picture(figure, f"The probability of each level against {effect.label}")


def score_plot(scores: np.ndarray, y: np.ndarray, levels: Sequence[str], level: str) -> Picture:
    """The paper's bean plot: density, quartile box and eyes, for each true level."""
    groups = [scores[y == code] for code in range(len(levels))]
    rng = np.random.default_rng(0)
    with drawing(5.6, 3.0) as figure:
        axes = figure.subplots()
        for place, group in enumerate(groups):
            shown = group if len(group) <= _MOST_DOTS else np.quantile(group, np.linspace(0, 1, _MOST_DOTS))
            if np.ptp(shown) > 1e-9:
                axes.violinplot([shown], [place], widths=0.8, showextrema=False, facecolor=(SKY, 0.35))
            axes.plot(place + rng.uniform(-0.2, 0.2, len(shown)), shown, ".", color=BLUE, markersize=3, alpha=0.55)
        box: dict[str, Any] = {"showfliers": False, "showcaps": False, "whis": 0, "widths": 0.5}
        axes.boxplot(groups, positions=range(len(groups)), medianprops={"color": INK, "lw": 2}, **box)
        names = [fill(name, 14) for name in _short(levels)]
        axes.set_xticks(range(len(levels)), names)
        _plain_margins(axes, 0.48 + 0.18 * max(name.count("\n") for name in names))
        axes.set_xlabel("True level")
        axes.grid(False, axis="x")
        _probability_axis(axes, f"Probability of {_short([level])[0]}")
        return picture(figure, f"The fitted probability of {level}, by true level")


def level_calibration_plot(by_level: dict[str, Calibration]) -> Picture:
    with drawing(5.6, 4.2) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8)
        for result, style in zip(by_level.values(), _styles(len(by_level)), strict=True):
            predicted, observed = zip(*((each.predicted, each.observed.value) for each in result.bins), strict=True)
            axes.plot(predicted, observed, **style, gid="series")
        axes.set_xlabel("Predicted probability")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        _probability_axis(axes, "Observed share")
        _legend(axes, list(by_level), _LEGEND_COLUMNS)
        return picture(figure, "Observed share against predicted probability, for each level")


def power_plot(power: Power, labels: dict[str, str]) -> Picture:
    with drawing(5.6, 3.4 + 0.11 * len(power.by_term)) as figure:
        axes = figure.subplots()
        axes.axhline(0.8, color=MUTED, linewidth=0.8)
        for shares, style in zip(power.by_term.values(), _styles(len(power.by_term)), strict=True):
            axes.plot(power.patients, shares, **style, markersize=4, linewidth=1.3, gid="series")
        axes.set(xscale="log", xlabel="Patients, one eye each")
        ticks = [25, 50, 100, 200, 500, 1000]
        axes.set_xticks(ticks, map(str, ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        _probability_axis(axes, "Power")
        _legend(axes, [labels[name] for name in power.by_term], 2)
        return picture(figure, "The power of each predictor's test against the number of patients")
