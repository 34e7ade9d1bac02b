"""What a staging study is asked to do, and what its cohort allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.phrases import counted
from kerato.models.inputs import MOST_CATEGORIES
from kerato.stats.ordinal.design import Design
from kerato.stats.roc import auc, score_interval
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.predictors import Vetting

PRESETS = {"emklas": ("age_years", "sex", "cdva_decimal", "q_front_8mm", "thinnest_deviation_back_mm")}
MOST_COLUMNS = 150
RESAMPLES = range(20, 5001)
_FEW_PATIENTS = 10
_FEW_CLUSTERS = 50
_RISES_WITH_DISEASE = {"kmax_d": True, "k2_d": True, "thinnest_um": False}


@dataclass(frozen=True)
class Plan:
    selecting: bool = True
    paper: bool = False
    resamples: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        if self.resamples not in RESAMPLES:
            raise KeratoError(f"Give {RESAMPLES[0]} to {RESAMPLES[-1]} resamples, not {self.resamples} (--resamples).")
        if self.seed < 0:
            raise KeratoError(f"The seed must be 0 or more, not {self.seed} (--seed).")


def patients_by_level(cohort: Cohort) -> list[int]:
    return [len(np.unique(cohort.patients[cohort.y == code])) for code in range(len(cohort.levels))]


def one_eye_each(cohort: Cohort, seed: int) -> Cohort:
    """Among fewer eyes, more of the predictors may be redundant."""
    cohort, vetting = cohort.one_eye_per_patient(seed), Vetting(cohort.source, named=False)
    kept = [term.name for term in vetting.independent(cohort.inputs, cohort.X)]
    return replace(cohort.with_inputs(kept), notes=(*cohort.notes, *vetting.notes))


def candidates(cohort: Cohort) -> tuple[Design, list[Note]]:
    """The columns that a model may use, and what the reader should know of them and of the cohort's size."""
    patients = dict(zip(cohort.levels, patients_by_level(cohort), strict=True))
    _refuse_too_few(cohort, patients)
    terms = tuple(term.name for term in cohort.inputs for _ in term.columns)
    design = Design(cohort.X, tuple(cohort.columns), terms)
    notes = [
        Note("rare_level", f"Only {count} patients have the level '{level}', so its figures are very uncertain.")
        for level, count in patients.items()
        if count < _FEW_PATIENTS
    ]
    notes += [
        Note("maybe_codes", f"'{name}' was taken as a quantity. If it holds codes, make it a category (--categories).")
        for name in _maybe_codes(cohort)
    ]
    if cohort.clustered and cohort.patient_count < _FEW_CLUSTERS:
        text = f"With only {cohort.patient_count} patients, patient-clustered standard errors tend to be too small."
        notes.append(Note("few_clusters", text))
    return design, notes


def backwards(cohort: Cohort) -> Note | None:
    """Labels such as 1 and 0 do not say which is healthy, but the corneas do."""
    for name, rises in _RISES_WITH_DISEASE.items():
        if (values := cohort.numbers(name)) is None:
            continue
        known = ~np.isnan(values)
        higher = cohort.y[known] > 0
        area = auc(higher, values[known] if rises else -values[known])
        if area < 0.3 and score_interval(area, int(higher.sum()), int((~higher).sum())).high < 0.5:
            text = (
                f"The levels look reversed: '{cohort.levels[0]}' eyes are {'steeper' if rises else 'thinner'} than the "
                "others. List the levels from healthy to most advanced (--levels)."
            )
            return Note("level_order", text)
    return None


def _maybe_codes(cohort: Cohort) -> Iterator[str]:
    for term, places in zip(cohort.inputs, cohort.term_columns, strict=True):
        column = cohort.X[:, places[0]]
        values = np.unique(column[~np.isnan(column)])
        few = 2 < len(values) <= min(MOST_CATEGORIES, len(cohort.y) / 2)
        if few and term.name not in MEASURES and (values % 1 == 0).all():
            yield term.name


def _refuse_too_few(cohort: Cohort, patients: dict[str, int]) -> None:
    def refuse(problem: str, remedy: str) -> KeratoError:
        return KeratoError(located(problem, file=cohort.source, remedy=f"{cohort.account.sentence} {remedy}"))

    for level, count in patients.items():
        if count < 2:
            problem = f"The level '{level}' has {counted(count, 'usable patient')}, and validation needs 2"
            raise refuse(problem, "Add patients, or merge the level with its neighbour.")
    columns, fewer = len(cohort.columns), "Name fewer predictors (--predictors)."
    if columns > MOST_COLUMNS:
        raise refuse(f"There are {columns} predictor columns, and a staging study takes {MOST_COLUMNS}", fewer)
    if cohort.patient_count <= columns + len(cohort.levels) - 1:
        problem = f"{cohort.patient_count} patients are too few for {columns} predictors and {len(patients)} levels"
        raise refuse(problem, fewer)
