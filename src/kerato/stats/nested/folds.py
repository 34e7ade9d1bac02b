"""Folds and shuffles that keep each patient's rows together."""

from typing import NamedTuple

import numpy as np

from kerato.domain.errors import KeratoError
from kerato.stats.nested.plan import Plan

HELD_OUT = -1


class Folds(NamedTuple):
    """A *part* is one outer fold's training rows. The last part holds all rows, and gives the final model."""

    outer: np.ndarray  # by row
    inner: np.ndarray  # parts by rows; HELD_OUT where the row is not in the part


def nested_folds(y: np.ndarray, groups: np.ndarray, plan: Plan) -> Folds:
    _refuse_too_few(y, groups, plan)
    outer = grouped_folds(y, groups, plan.outer_folds, plan.rng("outer folds"))
    inner = np.full((plan.outer_folds + 1, len(y)), HELD_OUT)
    for part, folds in enumerate(inner):
        inside = outer != part
        folds[inside] = grouped_folds(y[inside], groups[inside], plan.inner_folds, plan.rng("inner folds", part))
        for fold in range(plan.inner_folds):
            if np.bincount(y[inside & (folds != fold)], minlength=2).min() < 2:
                raise KeratoError("A training fold has fewer than two eyes of one outcome. Add patients, or folds.")
    return Folds(outer, inner)


def grouped_folds(y: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Class by class, the rarest first, each group goes to the fold with the fewest of that class."""
    members, classes = (np.unique(values, return_inverse=True)[1] for values in (groups, y))
    holdings = np.zeros((members.max() + 1, classes.max() + 1), int)
    np.add.at(holdings, (members, classes), 1)
    holdings = holdings[:, np.count_nonzero(holdings, axis=0).argsort(kind="stable")]
    tallies, dealt = np.zeros((count, holdings.shape[1]), int), np.empty(len(holdings), int)
    for group in np.lexsort((rng.random(len(holdings)), *-holdings.T[::-1])):
        rarest = holdings[group].nonzero()[0][0]
        dealt[group] = np.lexsort((tallies.sum(axis=1), tallies[:, rarest]))[0]
        tallies[dealt[group]] += holdings[group]
    return rng.permutation(count)[dealt][members]


def block_permutations(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows by `count`: permutations of the rows that swap whole groups with others of their size."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    by_group = members.argsort(kind="stable")
    sources = np.empty((len(groups), count), int)
    for size in np.unique(sizes):
        blocks = by_group[sizes[members[by_group]] == size].reshape(-1, size)
        swaps = rng.random((len(blocks), count)).argsort(axis=0)
        sources[blocks] = blocks[swaps].transpose(0, 2, 1)
    return sources


def _refuse_too_few(y: np.ndarray, groups: np.ndarray, plan: Plan) -> None:
    with_events, without = len(set(groups[y])), len(set(groups[~y]))
    rarer = min(with_events, without)

    def enough(outer: int, inner: int) -> bool:
        return rarer >= outer and rarer - -(-rarer // outer) >= inner

    if not enough(plan.outer_folds, plan.inner_folds):
        most = max((folds for folds in range(3, 11) if enough(folds, folds)), default=None)
        fewer = f", or use {most} outer and {most} inner folds (--outer-folds {most} --inner-folds {most})"
        raise KeratoError(
            f"Too few patients for {plan.outer_folds} outer and {plan.inner_folds} inner folds: {with_events} with "
            f"the outcome and {without} without it, and every fold needs one of each. "
            f"Add patients{fewer if most else ''}."
        )
