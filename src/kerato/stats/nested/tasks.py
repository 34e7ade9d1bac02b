"""The pieces of a nested run that go to workers. Each sees labels of its training rows only, and returns arrays."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sklearn
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from kerato.stats.nested.filters import select
from kerato.stats.nested.folds import HELD_OUT, Folds, block_permutations, grouped_folds
from kerato.stats.nested.learners import Fitted, fit, grid, imputed
from kerato.stats.nested.plan import Pair, Plan, Rows
from kerato.stats.nested.stability import rescaled

Arrays = dict[str, np.ndarray]

_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Problem:
    rows: Rows
    folds: Folds
    plan: Plan


class Training:
    """One set of training rows."""

    def __init__(self, rows: Rows, plan: Plan, *name: object) -> None:
        self.rows, self.medians = imputed(rows)
        self.plan, self.name = plan, name

    def filtered(self, names: Sequence[str]) -> Arrays:
        """Each filter's columns under its name, and whether it fell back under 'NAME fell back'."""
        kept = {}
        for name in names:
            selection = select(name, self.rows, self.plan, self.plan.rng("filter", name, *self.name))
            kept[name], kept[f"{name} fell back"] = np.sort(selection.columns), np.array(selection.fell_back)
        return kept

    def fitted(self, learner: str, columns: np.ndarray, place: int | None = None) -> Iterator[Fitted]:
        """At each setting of the grid, or only at the one in this place."""
        settings = grid(learner, len(columns), self.plan.paper)
        rows, seed = self.rows._replace(x=self.rows.x[:, columns]), self.plan.rng("learner", learner, *self.name)
        chosen = settings if place is None else [settings[place]]
        return fit(learner, chosen, rows, self.medians[columns], self.plan, int(seed.integers(2**31)))

    def importance(self, fitted: Fitted, columns: np.ndarray) -> np.ndarray:
        """For all columns, from 0 to 100."""
        importance = np.zeros(len(self.medians))
        importance[columns] = rescaled(fitted.importance())
        return importance


@contextmanager
def fitting() -> Iterator[None]:
    """One thread, so that sums do not depend on the cores; and quiet, since stopping early is part of the method."""
    with (
        _THREADS.limit(limits=1),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        warnings.filterwarnings("ignore", category=LinAlgWarning)
        yield


def part_training(problem: Problem, part: int) -> Training:
    return Training(problem.rows.take(problem.folds.outer != part), problem.plan, part)


def filter_part(problem: Problem, part: int) -> Arrays:
    with fitting():
        return part_training(problem, part).filtered(problem.plan.filters)


def score_inner_fold(problem: Problem, task: tuple[int, int, Arrays | None]) -> Arrays:
    """For each pair, settings by the fold's rows. Filters are fitted anew unless their columns are given."""
    part, fold, kept = task
    plan, folds = problem.plan, problem.folds.inner[part]
    held_out, scores, shared = problem.rows.x[folds == fold], {}, {}
    with fitting():
        training = Training(problem.rows.take((folds != fold) & (folds != HELD_OUT)), plan, part, fold)
        kept = kept or training.filtered(plan.filters)
        for pair in plan.pairs:
            columns = kept[pair.filter]
            if (key := (pair.learner, columns.tobytes())) not in shared:  # filters often keep the same columns
                fits = training.fitted(pair.learner, columns)
                shared[key] = np.array([fitted.pipeline.score(held_out[:, columns]) for fitted in fits])
            scores[pair.key] = shared[key]
    return scores


def refit_part(problem: Problem, task: tuple[int, Arrays, Mapping[Pair, int]]) -> Arrays:
    """For each pair at its tuned setting, the scores of the outer fold's rows, and 'KEY importance'."""
    part, kept, settings = task
    held_out, arrays = problem.rows.x[problem.folds.outer == part], {}
    with fitting():
        training = part_training(problem, part)
        for pair, place in settings.items():
            columns = kept[pair.filter]
            (fitted,) = training.fitted(pair.learner, columns, place)
            arrays[pair.key] = fitted.pipeline.score(held_out[:, columns])
            arrays[f"{pair.key} importance"] = training.importance(fitted, columns)
    return arrays


def shuffled_stability(problem: Problem, task: tuple[int, Pair, Sequence[int]]) -> Arrays:
    """Each column's stability when patients swap labels, with one pair at the settings that it had in each part."""
    shuffle, pair, settings = task
    rows, plan = problem.rows, problem.plan
    rng = plan.rng("shuffle", shuffle)
    rows = rows._replace(y=rows.y[block_permutations(rows.groups, 1, rng)[:, 0]])
    outer, importances = grouped_folds(rows.y, rows.groups, plan.outer_folds, rng), []
    with fitting():
        for part, place in enumerate(settings):
            training = Training(rows.take(outer != part), plan, "shuffle", shuffle, part)
            columns = training.filtered([pair.filter])[pair.filter]
            (fitted,) = training.fitted(pair.learner, columns, place)
            importances.append(training.importance(fitted, columns))
    return {"stability": np.mean(importances, axis=0)}
