"""The figures that only a staging study has."""

from collections.abc import Sequence
from itertools import cycle
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator

from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.study.charts import unit_square
from kerato.reports.study.frame import SERIES_ID, Scale, framed, legend, short
from kerato.reports.theme import BLUE, DASHES, INK, MARKERS, MUTED, SERIES, SKY
from kerato.stats.calibration import Calibration
from kerato.stats.ordinal.walk import Step
from kerato.studies.staging.coefficients import Coefficient, Effect
from kerato.studies.staging.resampling import Power
from kerato.studies.staging.result import Correlations

_MOST_DOTS = 400


def _styles(count: int) -> list[dict[str, Any]]:
    looks = zip(range(count), cycle(SERIES), cycle(DASHES), cycle(MARKERS), strict=False)
    return [{"color": colour, "linestyle": dash, "marker": marker} for _, colour, dash, marker in looks]


def correlation_plot(correlations: Correlations) -> Picture:
    count, labels = len(correlations.labels), correlations.labels
    side, size_pt = min(10, 4.5 + 0.2 * count), min(10, 380 / count)
    across = Scale.of_names("", labels[:-1], size_pt=size_pt)
    with drawing(side, side * 0.8) as figure:
        axes = framed(figure, across, Scale.of_names("", labels[1:], downward=True, size_pt=size_pt), ruled=False)
        lower = np.ma.masked_array(correlations.pearson, np.triu(np.ones((count, count), bool)))[1:, :-1]
        edges = np.arange(count) - 0.5
        mesh = axes.pcolor(edges, edges, lower, cmap="RdBu_r", vmin=-1, vmax=1, ec="white", rasterized=count > 40)
        if count <= 12:
            for row, column in np.argwhere(np.tri(count - 1)).tolist():
                r = lower[row, column]
                ink = "white" if abs(r) > 0.6 else INK
                axes.text(column, row, f"{r:z.2f}", ha="center", va="center", size=8, color=ink)
        figure.colorbar(mesh, cax=axes.inset_axes((0.86, 0.6, 0.03, 0.38)), label="Pearson r", ticks=[-1, 0, 1])
        return picture(figure, "Pearson correlation of each pair of numeric predictors")


def path_plot(path: Sequence[Step], labels: dict[str, str]) -> Picture:
    aics, names = [step.aic for step in path], ["All predictors", *(f"− {labels[step.dropped]}" for step in path[1:])]
    with drawing(5.6, 1.1 + 0.21 * len(path)) as figure:
        axes = framed(figure, Scale.of_numbers("AIC", min(aics), max(aics)), Scale.of_names("", names, downward=True))
        axes.plot(aics, range(len(path)), marker="o")
        return picture(figure, "AIC after each removal")


def stability_plot(shares: dict[str, float], selected: Sequence[str], labels: dict[str, str]) -> Picture:
    ranked, keys = sorted(shares, key=lambda name: -shares[name]), ("In the model", "Not in the model")
    names = Scale.of_names("", [labels[name] for name in ranked], downward=True)
    with drawing(5.6, 1.4 + 0.19 * len(ranked)) as figure:
        axes = framed(figure, Scale.of_shares("Resamples that kept it"), names, keys)
        axes.hlines(range(len(ranked)), 0, [shares[name] for name in ranked], color=BLUE, linewidth=1)
        for kept, colour in ((True, BLUE), (False, "white")):
            places = [place for place, name in enumerate(ranked) if (name in selected) == kept]
            axes.plot([shares[ranked[at]] for at in places], places, "o", color=BLUE, mfc=colour, ms=7, gid=SERIES_ID)
        legend(axes, keys)
        return picture(figure, "The share of bootstrap resamples that kept each predictor")


def odds_ratio_plot(rows: Sequence[Coefficient]) -> Picture:
    ratios = [(each.value, each.low, each.high) for each in (row.odds_ratio_per_step for row in rows)]
    value, low, high = np.clip(ratios, 1e-6, 1e6).T
    least, most = min(low.min(), 1), max(high.max(), 1)
    ticks = LogLocator(subs=(1, 2, 5) if most / least < 100 else (1,), numticks=7).tick_values(least, most)
    across = _logarithmic("Odds ratio of a higher level", least, most, ticks)
    with drawing(5.6, 1.1 + 0.26 * len(rows)) as figure:
        axes = framed(figure, across, Scale.of_names("", [row.label for row in rows], downward=True))
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.hlines(range(len(rows)), np.log(low), np.log(high), color=BLUE)
        axes.plot(np.log(value), range(len(rows)), "s")
        return picture(figure, "Odds ratios with 95% intervals")


def _logarithmic(title: str, low: float, high: float, ticks: Sequence[float]) -> Scale:
    """For values drawn as their logarithms."""
    left, right = Scale.of_numbers(title, np.log(low), np.log(high)).limits
    return Scale(title, (left, right), {np.log(tick): f"{tick:g}" for tick in ticks if left < np.log(tick) < right})


def effect_plot(effect: Effect, levels: Sequence[str]) -> Picture:
    title, values = shorten(effect.label, 70), effect.values
    if discrete := isinstance(values, tuple) or len(values) <= 2:
        across = Scale.of_names(title, [value if isinstance(value, str) else f"{value:g}" for value in values])
    else:
        across = Scale.of_numbers(title, float(values[0]), float(values[-1]))
    with drawing(5.6, 3.0) as figure:
        axes = framed(figure, across, Scale.of_shares("Probability"), levels)
        for level, style in enumerate(_styles(len(levels))):
            chances, colour = effect.probabilities[:, level], style["color"]
            if discrete:
                x = np.arange(len(chances)) + (level - (len(levels) - 1) / 2) * 0.4 / len(levels)
                axes.plot(x, chances, color=colour, marker=style["marker"], linestyle="", gid=SERIES_ID)
            else:
                x = np.asarray(values)
                axes.plot(x, chances, color=colour, linestyle=style["linestyle"], gid=SERIES_ID)
            if effect.intervals is not None and discrete:
                axes.vlines(x, *effect.intervals[:, level].T, color=colour)
            elif effect.intervals is not None:
                axes.fill_between(x, *effect.intervals[:, level].T, color=colour, alpha=0.15, linewidth=0)
        legend(axes, levels)
        return picture(figure, f"The probability of each level against {effect.label}")


def score_plot(scores: np.ndarray, y: np.ndarray, levels: Sequence[str], level: str) -> Picture:
    """The paper's bean plot: density, quartile box and eyes, for each true level."""
    rng = np.random.default_rng(0)
    with drawing(5.6, 3.0) as figure:
        axes = framed(figure, Scale.of_names("True level", levels), Scale.of_shares(f"Probability of {short(level)}"))
        for place in range(len(levels)):
            group = scores[y == place]
            shown = group if len(group) <= _MOST_DOTS else np.quantile(group, np.linspace(0, 1, _MOST_DOTS))
            if np.ptp(shown) > 1e-9:
                axes.violinplot([shown], [place], widths=0.8, showextrema=False, facecolor=(SKY, 0.35))
            axes.plot(place + rng.uniform(-0.2, 0.2, len(shown)), shown, ".", color=BLUE, markersize=3, alpha=0.55)
            (q1, median, q3), left, right = np.percentile(group, [25, 50, 75]), place - 0.25, place + 0.25
            axes.plot([left, right, right, left, left], [q1, q1, q3, q3, q1], color=INK, linewidth=1)
            axes.plot([left, right], [median, median], color=INK, linewidth=2, solid_capstyle="butt")
        return picture(figure, f"The fitted probability of {level}, by true level")


def level_calibration_plot(by_level: dict[str, Calibration]) -> Picture:
    with drawing(5.6, 4.2) as figure:
        axes = unit_square(figure, "Predicted probability", "Observed share", list(by_level))
        for result, style in zip(by_level.values(), _styles(len(by_level)), strict=True):
            predicted, observed = zip(*((each.predicted, each.observed.value) for each in result.bins), strict=True)
            axes.plot(predicted, observed, **style, gid=SERIES_ID)
        legend(axes, list(by_level))
        return picture(figure, "Observed share against predicted probability, for each level")


def power_plot(power: Power, labels: dict[str, str]) -> Picture:
    keys, sizes = [labels[name] for name in power.by_term], power.patients
    across = _logarithmic("Patients, one eye each", sizes[0], sizes[-1], [25, 50, 100, 200, 500, 1000])
    with drawing(5.6, 3.4) as figure:
        axes = framed(figure, across, Scale.of_shares("Power"), keys)
        axes.axhline(0.8, color=MUTED, linewidth=0.8)
        for shares, style in zip(power.by_term.values(), _styles(len(keys)), strict=True):
            axes.plot(np.log(sizes), shares, **style, markersize=4, linewidth=1.3, gid=SERIES_ID)
        legend(axes, keys)
        return picture(figure, "The power of each predictor's test against the number of patients")
