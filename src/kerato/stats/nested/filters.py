"""The four filters. Each ranks the columns, best first, and says how many pass."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc, stdtr

from kerato.stats.nested.folds import block_permutations
from kerato.stats.nested.plan import Plan, Rows

USUAL_COUNT = 10
TTEST_LEVEL = 0.05
PLS_COMPONENTS = 5
BORUTA_LEVEL, FEWEST_ROUNDS, MOST_ROUNDS, FEWEST_SHADOWS = 0.01, 15, 99, 5
BORUTA_TREES = 100

Ranking = tuple[np.ndarray, int]


class Selection(NamedTuple):
    columns: np.ndarray  # best first
    fell_back: bool  # nothing passed, so the best column was kept alone


def select(name: str, rows: Rows, plan: Plan, rng: np.random.Generator) -> Selection:
    """Filter rows that have no missing values. Columns that do not vary among them are never kept."""
    varying = np.flatnonzero(rows.varying)
    if varying.size == 0:
        return Selection(np.zeros(1, int), True)
    if name == "none":
        return Selection(varying, False)
    order, passed = _FILTERS[name](rows._replace(x=rows.x[:, varying]), plan, rng)
    return Selection(varying[order[: max(1, min(passed, plan.keep or passed))]], passed == 0)


def welch(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By column, Welch's t for events minus others, and its two-sided P. SciPy's takes ten times as long."""
    sides = [x[y], x[~y]]
    variances = [side.var(axis=0, ddof=1) / len(side) for side in sides]
    with np.errstate(divide="ignore", invalid="ignore"):
        t = (sides[0].mean(axis=0) - sides[1].mean(axis=0)) / np.sqrt(sum(variances))
        df = sum(variances) ** 2 / sum(v**2 / (len(side) - 1) for v, side in zip(variances, sides, strict=True))
    return t, np.where(np.isinf(t), 0, 2 * stdtr(df, -np.abs(t)))


def pls_coefficients(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Components by columns: the coefficients on standardised columns of the models with 1, 2, ... components.

    With one outcome, these are the steps of conjugate gradients on the normal equations. They stop early when nothing
    is left to explain, as with few or tied columns, where scikit-learn's PLS divides by zero.
    """
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    gradient = direction = (y - y.mean()) @ z
    models = [np.zeros(x.shape[1])]
    while len(models) <= PLS_COMPONENTS and (size := gradient @ gradient) > 1e-12:
        scores = z @ direction
        step = size / (scores @ scores)
        models.append(models[-1] + step * direction)
        gradient = gradient - step * scores @ z
        direction = gradient + (gradient @ gradient) / size * direction
    return np.array(models)[1:]


def _ttest(rows: Rows, plan: Plan, rng: np.random.Generator) -> Ranking:
    p = welch(rows.x, rows.y)[1]
    return p.argsort(kind="stable"), int((p < TTEST_LEVEL).sum())


def _pls(rows: Rows, plan: Plan, rng: np.random.Generator) -> Ranking:
    """Join the tops of the models' rankings, going deeper until there are enough."""
    count = _count(rows, plan)
    rankings = (-np.abs(pls_coefficients(rows.x, rows.y))).argsort(axis=1, kind="stable")
    if not len(rankings):
        return np.arange(count), 0
    depth = ceil(count / len(rankings))
    while len(joined := list(dict.fromkeys(rankings[:, :depth].ravel()))) < count:
        depth += 1
    return np.array(joined), count


def _forest(rows: Rows, plan: Plan, rng: np.random.Generator) -> Ranking:
    importance = _importance(rows, 2 * plan.trees, max(1, rows.x.shape[1] // 5), rng)
    if plan.paper:  # R keeps every score but zero, even those below it
        return np.lexsort((-importance, importance == 0)), int(np.count_nonzero(importance))
    return (-importance).argsort(kind="stable"), min(int((importance > 0).sum()), _count(rows, plan))


def _boruta(rows: Rows, plan: Plan, rng: np.random.Generator) -> Ranking:
    """Keep the columns that are not shown to lose to the best of their shuffled copies (Kursa and Rudnicki)."""
    columns = rows.x.shape[1]
    # The rounds already average over many forests, so each can be small.
    trees = plan.trees if plan.paper else min(plan.trees, max(BORUTA_TREES, plan.trees // 5))
    hits, totals = np.zeros(columns, int), np.zeros(columns)
    confirmed, rejected = np.zeros(columns, bool), np.zeros(columns, bool)
    for rounds in range(1, MOST_ROUNDS + 1):
        real = shadows = rows.x[:, ~rejected]
        while shadows.shape[1] < FEWEST_SHADOWS:
            shadows = np.hstack([shadows, shadows])
        shadows = np.take_along_axis(shadows, block_permutations(rows.groups, shadows.shape[1], rng), axis=0)
        both = rows._replace(x=np.hstack([real, shadows]))
        own, chance = np.split(_importance(both, trees, int(np.sqrt(both.x.shape[1])), rng), [real.shape[1]])
        hits[~rejected] += own > chance.max()
        totals[~rejected] += own
        undecided = ~confirmed & ~rejected
        confirmed |= undecided & (bdtrc(hits - 1, rounds, 0.5) * columns < BORUTA_LEVEL)
        rejected |= undecided & (bdtr(hits, rounds, 0.5) * columns < BORUTA_LEVEL)
        undecided = ~confirmed & ~rejected
        if rounds >= FEWEST_ROUNDS and not plan.paper:
            # Undecided columns are kept too, so go on only for those whose rate of hits would get them rejected.
            undecided &= bdtr(hits * MOST_ROUNDS // rounds, MOST_ROUNDS, 0.5) * columns < BORUTA_LEVEL
        if not undecided.any():
            break
    return np.lexsort((-totals, -hits, rejected)), int((~rejected).sum())


def _importance(rows: Rows, trees: int, tries: int, rng: np.random.Generator) -> np.ndarray:
    from kerato.stats.forest.growth import grow_forest  # the other filters can do without Numba

    forest = grow_forest(rows.x, rows.y, trees=trees, tries=tries, rng=rng, groups=rows.groups, permutation=True)
    assert forest.permutation is not None
    return forest.permutation


def _count(rows: Rows, plan: Plan) -> int:
    columns = rows.x.shape[1]
    return min(plan.keep, columns) if plan.keep else min(USUAL_COUNT, ceil(columns / 2))


_FILTERS: dict[str, Callable[[Rows, Plan, np.random.Generator], Ranking]] = {
    "ttest": _ttest,
    "pls": _pls,
    "rf": _forest,
    "boruta": _boruta,
}
