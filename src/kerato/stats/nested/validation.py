"""The nested run: filter, tune, choose, calibrate, and only then look at the held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from kerato.stats.nested import tasks
from kerato.stats.nested.folds import HELD_OUT, Folds, nested_folds
from kerato.stats.nested.learners import Setting, fit, grid, imputed
from kerato.stats.nested.plan import PAPER_THRESHOLD, Pair, Plan, Rows
from kerato.stats.nested.runner import Execution, Runner
from kerato.stats.nested.scorers import Pipeline
from kerato.stats.nested.stability import Stability
from kerato.stats.nested.tasks import Arrays, Problem
from kerato.stats.nested.tuning import Tuned, choose, tune
from kerato.stats.ordinal.probabilities import logistic
from kerato.stats.roc import auc

_BASELINE_SETTING: Setting = {"penalty": 1}
_LIGHT_WORK = 60_000_000  # about six seconds, of which workers would spend most on starting


@dataclass(frozen=True)
class Candidate:
    """One learner with one filter, tuned and fitted on one part."""

    columns: np.ndarray
    fell_back: bool
    setting: Setting
    tuned: Tuned
    held_out_risk: np.ndarray
    importance: np.ndarray


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that the predicting model had not seen."""

    rows: np.ndarray
    risk: np.ndarray
    called: np.ndarray
    folds: np.ndarray | None  # within which risks are compared; the paper's protocol pools them


@dataclass(frozen=True)
class Validated:
    """Every pair on every part. The last part is all rows."""

    problem: Problem
    candidates: tuple[Mapping[Pair, Candidate], ...]

    def threshold(self, part: int) -> float:
        """For a calibrated risk, the training rows' event rate gives the best sum of sensitivity and specificity."""
        rows, folds, plan = self.problem.rows, self.problem.folds, self.problem.plan
        return PAPER_THRESHOLD if plan.paper else float(rows.y[folds.outer != part].mean())

    def auc(self, held_out: HeldOut) -> float:
        return auc(self.problem.rows.y[held_out.rows], held_out.risk, held_out.folds)

    def choices(self) -> list[Pair]:
        """Each part's pair. The paper chooses one for all parts, so each outer fold has a say in its own model."""
        plan = self.problem.plan
        if plan.paper:
            return [max(plan.pairs, key=lambda pair: self.auc(self.inner(pair)))] * len(self.candidates)
        return [choose({pair: each.tuned for pair, each in part.items()}) for part in self.candidates]

    def outer(self, pair: Pair | None = None) -> HeldOut:
        """Each row once, in order: from one pair throughout, or by default from each part's choice."""
        folds = self.problem.folds.outer
        risk, called = np.empty(len(folds)), np.empty(len(folds), bool)
        for part, candidate in enumerate(self._outer_models(pair)):
            risk[folds == part] = candidate.held_out_risk
            called[folds == part] = candidate.held_out_risk > self.threshold(part)
        return HeldOut(np.arange(len(folds)), risk, called, None if self.problem.plan.paper else folds)

    def inner(self, pair: Pair | None = None) -> HeldOut:
        """Each row once for every outer part that holds it. These predictions made the choices, so they flatter."""
        inner, plan = self.problem.folds.inner[:-1], self.problem.plan
        parts, rows = np.nonzero(inner != HELD_OUT)
        risk = np.concatenate([candidate.tuned.risk for candidate in self._outer_models(pair)])
        called = risk > np.array([self.threshold(part) for part in range(len(inner))])[parts]
        return HeldOut(rows, risk, called, None if plan.paper else parts * plan.inner_folds + inner[parts, rows])

    def _outer_models(self, pair: Pair | None) -> list[Candidate]:
        pairs = [pair] * len(self.candidates) if pair else self.choices()
        return [part[chosen] for part, chosen in zip(self.candidates, pairs, strict=True)][:-1]


@dataclass(frozen=True)
class NestedRun:
    validated: Validated
    pair: Pair  # the final model's
    final: Candidate
    pipeline: Pipeline  # on `final.columns`
    stability: Stability
    resumed: int  # pieces taken from the checkpoint


def run_nested(rows: Rows, plan: Plan, execution: Execution | None = None, folds: Folds | None = None) -> NestedRun:
    if plan.paper:
        rows = rows._replace(groups=np.arange(len(rows.y)))
    problem = Problem(rows, folds or nested_folds(rows.y, rows.groups, plan), plan)
    steps = (plan.outer_folds + 1) * (plan.inner_folds + 2) + plan.shuffles
    execution = execution or Execution()
    if "rf" in plan.learners or {"rf", "boruta"} & set(plan.filters):
        from kerato.stats.forest.growth import compile_loops

        compile_loops()  # here, and not in every worker
    elif execution.jobs is None and steps * _work_of_step(rows, plan) < _LIGHT_WORK:
        execution = replace(execution, jobs=1)
    runner = Runner(problem, execution, steps)
    validated = Validated(problem, _candidates(problem, runner))

    pair = validated.choices()[-1]
    models = [part[pair] for part in validated.candidates]
    settings = [model.tuned.setting for model in models]
    shuffled = runner.map(tasks.shuffled_stability, [(shuffle, pair, settings) for shuffle in range(plan.shuffles)])
    columns = np.arange(rows.x.shape[1])
    stability = Stability(
        importance=np.array([model.importance for model in models]),
        kept=np.array([np.isin(columns, model.columns) for model in models]),
        shuffled=np.array([arrays["stability"] for arrays in shuffled]).reshape(-1, len(columns)),
    )
    with tasks.fitting():
        (final,) = tasks.part_training(problem, plan.outer_folds).fitted(pair.learner, models[-1].columns, settings[-1])
    return NestedRun(validated, pair, models[-1], final.pipeline, stability, runner.resumed)


def baseline_risk(problem: Problem, x: np.ndarray) -> np.ndarray:
    """Held-out risks from a logistic regression on a few columns, in the same outer folds."""
    risk, plan = np.empty(len(x)), problem.plan
    with tasks.fitting():
        for part in range(plan.outer_folds):
            held_out = problem.folds.outer == part
            training, medians = imputed(problem.rows._replace(x=x).take(~held_out))
            (fitted,) = fit("glm", [_BASELINE_SETTING], training, medians, plan, seed=0)
            risk[held_out] = logistic(fitted.pipeline.score(x[held_out]))
    return risk


def _work_of_step(rows: Rows, plan: Plan) -> int:
    """Roughly, in tenths of a microsecond, and without forests."""
    usual = 100_000 + rows.x.size
    own = {"glm": usual, "knn": len(rows.y) ** 2 // 10, "svm": usual + len(rows.y) ** 2, "nnet": 4 * usual}
    return sum(own[pair.learner] for pair in plan.pairs)


def _candidates(problem: Problem, runner: Runner) -> tuple[dict[Pair, Candidate], ...]:
    plan, count = problem.plan, problem.plan.inner_folds
    parts = range(plan.outer_folds + 1)
    kept = runner.map(tasks.filter_part, parts)
    # nestedcv filters once for each part, so its inner folds have already helped to choose their columns.
    inner_tasks = [(part, fold, kept[part] if plan.paper else None) for part in parts for fold in range(count)]
    scores = runner.map(tasks.score_inner_fold, inner_tasks)
    tuned = [_tune_part(problem, part, scores[part * count : (part + 1) * count]) for part in parts]
    refit_tasks = [(part, kept[part], {pair: best.setting for pair, best in tuned[part].items()}) for part in parts]
    refits = runner.map(tasks.refit_part, refit_tasks)
    return tuple(
        {
            pair: Candidate(
                columns=kept[part][pair.filter],
                fell_back=bool(kept[part][f"{pair.filter} fell back"]),
                setting=grid(pair.learner, len(kept[part][pair.filter]), plan.paper)[best.setting],
                tuned=best,
                held_out_risk=best.calibration.risk(refits[part][pair.key]),
                importance=refits[part][f"{pair.key} importance"],
            )
            for pair, best in tuned[part].items()
        }
        for part in parts
    )


def _tune_part(problem: Problem, part: int, by_fold: list[Arrays]) -> dict[Pair, Tuned]:
    inside = problem.folds.outer != part
    folds, y = problem.folds.inner[part, inside], problem.rows.y[inside]
    row_order = folds.argsort(kind="stable").argsort()
    scores = {pair: np.hstack([arrays[pair.key] for arrays in by_fold]) for pair in problem.plan.pairs}
    return {pair: tune(scores[pair][:, row_order], y, folds, pair.learner, problem.plan.paper) for pair in scores}
