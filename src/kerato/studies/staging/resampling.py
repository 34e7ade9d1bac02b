"""All of a study's repeated fitting, as one list of tasks whose results do not depend on the number of cores."""

import operator
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kerato.domain.catalogue.headers import ACUITIES
from kerato.domain.progress import Progress
from kerato.domain.workers import map_in_order
from kerato.stats.nested.folds import grouped_folds
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit
from kerato.stats.ordinal.power import simulated_power
from kerato.stats.ordinal.refits import goes_together, refit
from kerato.stats.resample import patient_weights
from kerato.studies.cohort import Cohort
from kerato.studies.staging.bootstrap import Bootstrap, replicates, summarise
from kerato.studies.staging.plan import Plan, patients_by_level

POWER_SIZES = (25, 50, 100, 150, 200, 300, 500, 1000)
POWER_SIMULATIONS = 500
_FOLDS = 10
_RESAMPLES_PER_TASK, _RESAMPLES_PER_BATCH = 5, 50
_CELLS_PER_TASK = 500_000  # resamples times rows
_TASKS_PER_PROCESS_AT_UNIT_COST = 400_000  # a task's cost is its rows times its columns, or thrice that with gaps

Task = tuple[str, Callable[[], Any]]


@dataclass(frozen=True)
class Power:
    simulations: int
    patients: tuple[int, ...]
    by_term: dict[str, np.ndarray]


@dataclass(frozen=True)
class CrossValidated:
    """Each eye's probabilities from the one model that was fitted without its fold."""

    folds: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True)
class Resampled:
    whole_procedure: Bootstrap
    fixed_terms: Bootstrap | None  # the paper's way, where selection makes it differ
    without_acuity: Bootstrap | None
    cross_validated: CrossValidated | None
    power: Power | None


def resample(
    cohort: Cohort, full: Design, chosen: Design, fit: OrdinalFit, plan: Plan, jobs: int | None, progress: Progress
) -> Resampled:
    """`full` has the cohort's gaps, so that each resample fills its own. `chosen` is complete."""
    # Every variant sees the same resamples, so that their differences are not those of the draws.
    counts = np.concatenate(list(patient_weights(cohort.patients, plan.resamples, plan.seed)))
    variants = {"whole": (full, plan.selecting)}
    if plan.selecting:
        variants["fixed"] = (full.with_terms(chosen.terms), False)
    if set(ACUITIES) & set(full.terms):
        variants["without_acuity"] = (full.with_terms(set(full.terms) - set(ACUITIES)), plan.selecting)
    tasks: list[Task] = [
        (name, partial(replicates, design, cohort.y, block, selecting))
        for name, (design, selecting) in variants.items()
        for block in _blocks(counts, design, selecting)
    ]
    folds = grouped_folds(
        cohort.y, cohort.patients, min(_FOLDS, *patients_by_level(cohort)), np.random.default_rng(plan.seed)
    )
    for block in _blocks((folds != np.unique(folds)[:, None]) * 1, full, plan.selecting):
        tasks.append(("folds", partial(refit, full, cohort.y, block, selecting=plan.selecting)))
    sizes = tuple(sorted({*POWER_SIZES, min(cohort.patient_count, POWER_SIZES[-1])}))
    if chosen.terms and not fit.penalised:
        tasks += [
            ("power", partial(simulated_power, chosen, fit, size, POWER_SIMULATIONS, plan.seed)) for size in sizes
        ]

    done = _run(tasks, full.x.size * (3 if full.has_gaps else 1), jobs, progress)
    bootstraps = {
        name: summarise([each for block in done[name] for each in block], cohort.levels, design.terms, selecting)
        for name, (design, selecting) in variants.items()
    }
    power = None
    if done["power"]:
        power = Power(POWER_SIMULATIONS, sizes, dict(zip(chosen.terms, np.transpose(done["power"]), strict=True)))
    cross_validated = None
    if all(models := [model for block in done["folds"] for model in block]):
        cross_validated = CrossValidated(folds, np.empty((len(folds), len(cohort.levels))))
        for model in models:
            cross_validated.probabilities[model.held_out] = model.probabilities
    return Resampled(
        bootstraps["whole"], bootstraps.get("fixed"), bootstraps.get("without_acuity"), cross_validated, power
    )


def _blocks(counts: np.ndarray, design: Design, selecting: bool) -> list[np.ndarray]:
    size = _RESAMPLES_PER_BATCH if goes_together(design, selecting) else _RESAMPLES_PER_TASK
    size = max(1, min(size, _CELLS_PER_TASK // counts.shape[1]))
    return [counts[first : first + size] for first in range(0, len(counts), size)]


def _run(tasks: list[Task], cost: int, jobs: int | None, progress: Progress) -> dict[str, list[Any]]:
    worthwhile = max(4, _TASKS_PER_PROCESS_AT_UNIT_COST // max(cost, 1))
    work = [task for _, task in tasks]
    results = map_in_order(operator.call, work, jobs=jobs, progress=progress, items_per_process=worthwhile)
    done = defaultdict(list)
    for (name, _), result in zip(tasks, results, strict=True):
        done[name].append(result)
    return done
