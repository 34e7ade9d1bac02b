"""Out-of-bag performance: each resample's model is judged on the patients that it did not draw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kerato.stats.estimate import Estimate, spread
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.refits import refit
from kerato.stats.roc import auc


@dataclass(frozen=True)
class Replicate:
    terms: tuple[str, ...]
    penalised: bool
    counts: np.ndarray  # rows predicted, columns true
    auc: np.ndarray  # each level against the rest
    brier: float


@dataclass(frozen=True)
class LevelPerformance:
    auc: Estimate
    sensitivity: Estimate
    specificity: Estimate
    balanced_accuracy: Estimate


@dataclass(frozen=True)
class Bootstrap:
    """Each estimate is the mean over resamples, with their 2.5th and 97.5th centiles."""

    resamples: int
    usable: int  # those that drew every level and left some patient out
    penalised: int
    selection_repeated: bool
    accuracy: Estimate
    mean_auc: Estimate  # over the levels, each against the rest
    brier: Estimate
    diseased_called_healthy: Estimate
    by_level: dict[str, LevelPerformance]
    selected_share: dict[str, float]

    @property
    def any_disease_auc(self) -> Estimate:
        """The lowest level against the rest is the same comparison as healthy against any disease."""
        return next(iter(self.by_level.values())).auc


def replicates(design: Design, y: np.ndarray, counts: np.ndarray, selecting: bool) -> list[Replicate | None]:
    levels = int(y.max()) + 1
    scored: list[Replicate | None] = []
    for model in refit(design, y, counts, selecting=selecting):
        if model is None or not len(model.held_out):
            scored.append(None)
            continue
        truth, chances = y[model.held_out], model.probabilities
        is_level = truth[:, None] == np.arange(levels)
        table = np.bincount(chances.argmax(axis=1) * levels + truth, minlength=levels**2).reshape(levels, levels)
        areas = np.array([auc(is_level[:, level], chances[:, level]) for level in range(levels)])
        brier = float(((chances - is_level) ** 2).sum() / len(truth))
        scored.append(Replicate(model.terms, model.penalised, table, areas, brier))
    return scored


def summarise(
    drawn: Sequence[Replicate | None], levels: Sequence[str], terms: Sequence[str], selecting: bool
) -> Bootstrap:
    usable = [each for each in drawn if each is not None]
    tables = np.array([each.counts for each in usable]).reshape(-1, len(levels), len(levels))
    areas = np.array([each.auc for each in usable]).reshape(-1, len(levels))
    right, true, called = np.diagonal(tables, axis1=1, axis2=2), tables.sum(axis=1), tables.sum(axis=2)
    total = true.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):  # a level that no held-out eye has gives NaN, which `spread` leaves out
        sensitivity, specificity = right / true, 1 - (called - right) / (total - true)
    chosen = Counter(term for each in usable for term in each.terms)
    return Bootstrap(
        resamples=len(drawn),
        usable=len(usable),
        penalised=sum(each.penalised for each in usable),
        selection_repeated=selecting,
        accuracy=spread(right.sum(axis=1) / total[:, 0]),
        mean_auc=spread(areas.mean(axis=1)),
        brier=spread([each.brier for each in usable]),
        diseased_called_healthy=spread(1 - specificity[:, 0]),
        by_level={
            level: LevelPerformance(spread(area), spread(found), spread(spared), spread((found + spared) / 2))
            for level, area, found, spared in zip(levels, areas.T, sensitivity.T, specificity.T, strict=True)
        },
        selected_share={term: chosen[term] / max(len(usable), 1) for term in terms},
    )
