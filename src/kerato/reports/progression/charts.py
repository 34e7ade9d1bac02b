"""The two figures that only the progression study has."""

import textwrap

import numpy as np

from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.theme import BLUE, MARKERS, MUTED, ORANGE, SERIES
from kerato.stats.nested.plan import FILTERS, LEARNERS
from kerato.studies.progression.result import STABLE_ABOVE, ProgressionStudy

SHOWN_PREDICTORS = 15


def comparison_picture(study: ProgressionStudy) -> Picture:
    learners, filters = study.plan.learners, study.plan.filters
    with drawing(11, 1.7 + 0.55 * len(learners)) as figure:
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        titles = {"inner_auc": "Inner folds, which made the choices", "outer_auc": "Outer folds"}
        for axes, (field, title) in zip(panels, titles.items(), strict=True):
            axes.axvline(0.5, color=MUTED, linewidth=0.8, linestyle=(0, (2, 3)))
            for place, name in enumerate(filters):
                areas = [getattr(row, field) for row in study.comparison if row.filter == name]
                heights = np.arange(len(learners)) + 0.13 * (place - (len(filters) - 1) / 2)
                axes.plot(areas, heights, MARKERS[place], color=SERIES[place], label=FILTERS[name])
            axes.set(title=title, xlabel="AUC", ylim=(len(learners) - 0.5, -0.5))
            axes.set_yticks(range(len(learners)), [LEARNERS[name] for name in learners])
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(filters))
        return picture(figure, "The inner and outer AUC of each learner with each filter")


def stability_picture(study: ProgressionStudy) -> Picture:
    shown = study.stability[:SHOWN_PREDICTORS]
    ranks = np.arange(len(shown))
    with drawing(11, 1.5 + 0.3 * len(shown)) as figure:
        axes = figure.subplots()
        axes.axvline(STABLE_ABOVE, color=MUTED, linewidth=0.8, linestyle=(0, (2, 3)), label="The paper's cut-off")
        if study.plan.shuffles:
            low, middle, high = study.run.stability.reference[:, ranks]
            label = "Shuffled labels, at the same rank: median and 5th to 95th centile"
            axes.barh(ranks, high - low, 0.6, low, color=ORANGE, alpha=0.3, label=label)
            axes.plot(middle, ranks, "|", color=ORANGE, markersize=12, markeredgewidth=1.5)
        axes.plot([each.stability for each in shown], ranks, "o", color=BLUE, label="Real labels")
        axes.set_yticks(ranks, [textwrap.shorten(each.label, 60, placeholder="…") for each in shown])
        axes.set(xlim=(-2, 102), ylim=(len(shown) - 0.5, -0.5), xlabel="Stability: mean importance, from 0 to 100")
        figure.legend(loc="outside lower center", ncols=3)
        return picture(figure, f"Stability of the leading predictors, headed by {shown[0].label}")
