"""The figures that every study draws."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.study.frame import SERIES_ID, Scale, framed, legend
from kerato.reports.theme import BLUE, DASHES, INK, MUTED, ORANGE
from kerato.stats.calibration import Calibration, DecisionCurve
from kerato.stats.confusion import Confusion
from kerato.stats.estimate import Estimate
from kerato.stats.roc import Roc


def roc_picture(curves: Mapping[str, tuple[Roc, Estimate]]) -> Picture:
    with drawing(5.6, 4.4) as figure:
        axes = unit_square(figure, "1 − specificity", "Sensitivity")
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
        names = [level[:24] for level in levels]
        axes = framed(
            figure, Scale.of_names("True", names), Scale.of_names("Predicted", names, downward=True), ruled=False
        )
        edges = np.arange(len(levels) + 1) - 0.5
        colours = LinearSegmentedColormap.from_list("share", ["#f5f9fc", BLUE])
        axes.pcolormesh(edges, edges, shares, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=2)
        for (called, true), count in np.ndenumerate(counts):
            text = f"{count:,}\n{shares[called, true]:.0%}" if len(levels) < 7 else f"{count:,}"
            axes.text(
                true, called, text, ha="center", va="center", color="white" if shares[called, true] > 0.7 else INK
            )
        return picture(figure, f"Confusion matrix: {np.trace(counts)} of {counts.sum()} are right")


def calibration_picture(calibration: Calibration) -> Picture:
    predicted, observed, low, high = np.array(
        [(each.predicted, each.observed.value, each.observed.low, each.observed.high) for each in calibration.bins]
    ).T
    with drawing(5.6, 4.4) as figure:
        axes = unit_square(figure, "Predicted probability", "Observed share")
        axes.vlines(predicted, low, high, color=BLUE, linewidth=1, alpha=0.6)
        axes.plot(predicted, observed, "o-", linewidth=1)
        return picture(figure, f"Calibration curve with slope {calibration.slope.show()}")


def decision_picture(curve: DecisionCurve) -> Picture:
    top = float(np.nanmax([*curve.high, *curve.net_benefit, *curve.treat_all, 0.05]))
    with drawing(5.6, 4.4) as figure:
        keys = ("Act on the model", "Act on every eye", "Act on none")
        axes = framed(
            figure,
            Scale.of_shares("Probability at which one would act"),
            Scale.of_numbers("Net benefit", -0.15 * top, 1.05 * top),
            keys,
        )
        axes.fill_between(curve.thresholds, curve.low, curve.high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(curve.thresholds, curve.net_benefit, gid=SERIES_ID)
        axes.plot(curve.thresholds, curve.treat_all, "--", color=ORANGE, gid=SERIES_ID)
        axes.plot([0, 1], [0, 0], ":", color=MUTED, gid=SERIES_ID)
        legend(axes, keys)
        return picture(figure, "Decision curve: net benefit of the model, of acting on every eye, and on none")


def unit_square(figure: Figure, across: str, up: str, keys: Sequence[str] = ()) -> Axes:
    axes = framed(figure, Scale.of_shares(across), Scale.of_shares(up), keys)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=(0, (2, 3)))
    return axes
