"""The tests of a fitted model's assumptions and fit."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.estimate import Test
from kerato.stats.ordinal import goodness, proportionality
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, fit_ordinal
from kerato.stats.ordinal.multinomial import MultinomialFit
from kerato.stats.resample import one_row_per_patient
from kerato.studies.cohort import Cohort


@dataclass(frozen=True)
class Checks:
    eyes: int  # these tests presume independent eyes, so they use one eye of each patient, with no gap
    likelihood_ratio: Test
    brant: proportionality.Brant
    multinomial: Test
    hosmer_lemeshow: Test
    lipsitz: Test
    observed: np.ndarray | None = None  # the Hosmer-Lemeshow groups by levels
    expected: np.ndarray | None = None
    multinomial_fit: MultinomialFit | None = None

    @property
    def not_proportional(self) -> bool:
        return rejects(self.brant.omnibus) or rejects(self.multinomial)

    @property
    def lacks_fit(self) -> bool:
        return rejects(self.hosmer_lemeshow) or rejects(self.lipsitz)


def rejects(test: Test) -> bool:
    return test.p is not None and test.p < goodness.ALPHA


def check_model(design: Design, cohort: Cohort, fit: OrdinalFit, seed: int) -> Checks:
    rows = np.flatnonzero(design.complete_rows)
    if len(rows):
        rows = rows[one_row_per_patient(cohort.patients[rows], seed)]
    y = cohort.y[rows]
    if len(rows) < len(cohort.y):
        design = design.with_rows(rows)
        if len(np.unique(y)) < len(cohort.levels) or design.redundant():
            return _none_valid(len(y), "too few eyes remain when each patient gives one that has every input")
        fit = fit_ordinal(design, y)
    multinomial, rival = proportionality.against_multinomial(design, y, fit)
    fitting = goodness.goodness_of_fit(design, y, fit)
    return Checks(
        eyes=len(y),
        likelihood_ratio=goodness.against_null(fit),
        brant=proportionality.brant(design, y, tuple(cohort.levels)),
        multinomial=multinomial,
        hosmer_lemeshow=fitting.hosmer_lemeshow,
        lipsitz=fitting.lipsitz,
        observed=fitting.observed,
        expected=fitting.expected,
        multinomial_fit=rival,
    )


def _none_valid(eyes: int, reason: str) -> Checks:
    names = (
        goodness.NULL,
        proportionality.BRANT,
        proportionality.MULTINOMIAL,
        goodness.HOSMER_LEMESHOW,
        goodness.LIPSITZ,
    )
    null, brant, multinomial, hosmer_lemeshow, lipsitz = (Test.not_valid(name, reason) for name in names)
    return Checks(eyes, null, proportionality.Brant(brant), multinomial, hosmer_lemeshow, lipsitz)
