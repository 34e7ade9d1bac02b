"""The figures that every study draws."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.theme import BLUE, DASHES, INK, MUTED, ORANGE
from kerato.stats.calibration import Calibration, DecisionCurve
from kerato.stats.confusion import Confusion
from kerato.stats.estimate import Estimate
from kerato.stats.roc import Roc


def roc_picture(curves: Mapping[str, tuple[Roc, Estimate]]) -> Picture:
    with drawing(5.6, 4.4) as figure:
        axes = _unit_square(figure.subplots(), "1 − specificity", "Sensitivity")
        lines = [
            axes.plot(curve.false_positive_rate, curve.sensitivity, linestyle=DASHES[place % len(DASHES)])[0]
            for place, (curve, _) in enumerate(curves.values())
        ]
        labels = [f"{label}: AUC {area.show()}" for label, (_, area) in curves.items()]
        axes.legend(lines, labels, loc="lower right", frameon=True, edgecolor="none", framealpha=0.85)
        return picture(figure, f"ROC curves. {'; '.join(labels)}")


def confusion_picture(confusion: Confusion) -> Picture:
    counts, levels = confusion.counts, confusion.levels
    shares = counts / counts.sum(axis=0).clip(1)
    with drawing(5.6, 4.4) as figure:
        axes = figure.subplots()
        edges = np.arange(len(levels) + 1) - 0.5
        colours = LinearSegmentedColormap.from_list("share", ["#f5f9fc", BLUE])
        axes.pcolormesh(edges, edges, shares, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=2)
        for (called, true), count in np.ndenumerate(counts):
            text = f"{count:,}\n{shares[called, true]:.0%}" if len(levels) < 7 else f"{count:,}"
            axes.text(
                true, called, text, ha="center", va="center", color="white" if shares[called, true] > 0.7 else INK
            )
        names = [level[:24] for level in levels]
        axes.set(xticks=range(len(levels)), xticklabels=names, yticks=range(len(levels)), yticklabels=names)
        axes.set(xlabel="True", ylabel="Predicted")
        axes.invert_yaxis()
        axes.grid(False)
        axes.spines[:].set_visible(False)
        return picture(figure, f"Confusion matrix: {np.trace(counts)} of {counts.sum()} are right")


def calibration_picture(calibration: Calibration) -> Picture:
    predicted, observed, low, high = np.array(
        [(each.predicted, each.observed.value, each.observed.low, each.observed.high) for each in calibration.bins]
    ).T
    with drawing(5.6, 4.4) as figure:
        axes = _unit_square(figure.subplots(), "Predicted probability", "Observed share")
        axes.vlines(predicted, low, high, color=BLUE, linewidth=1, alpha=0.6)
        axes.plot(predicted, observed, "o-", linewidth=1)
        return picture(figure, f"Calibration curve with slope {calibration.slope.show()}")


def decision_picture(curve: DecisionCurve) -> Picture:
    top = float(np.nanmax([*curve.high, *curve.net_benefit, *curve.treat_all, 0.05]))
    with drawing(5.6, 4.4) as figure:
        axes = figure.subplots()
        axes.fill_between(curve.thresholds, curve.low, curve.high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(curve.thresholds, curve.net_benefit, label="Act on the model")
        axes.plot(curve.thresholds, curve.treat_all, "--", color=ORANGE, label="Act on every eye")
        axes.axhline(0, color=MUTED, linestyle=":", label="Act on none")
        axes.set(xlabel="Probability at which one would act", ylabel="Net benefit", ylim=(-0.2 * top, 1.1 * top))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        figure.legend(loc="outside upper center", ncols=3)
        return picture(figure, "Decision curve: net benefit of the model, of acting on every eye, and on none")


def _unit_square(axes: Axes, across: str, up: str) -> Axes:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=(0, (2, 3)))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up)
    return axes
