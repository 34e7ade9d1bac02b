"""Backward selection of whole terms by AIC, along the same path as R's stepAIC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, fit_ordinal, likelihood_of, maximise, penalise
from kerato.stats.ordinal.inputs import encode, warn_of_separation
from kerato.stats.ordinal.newton import ROUGH_LOG_ODDS
from kerato.stats.ordinal.walk import Step, walk


@dataclass(frozen=True)
class Selection:
    selected: list[Any]  # column names of a DataFrame, or column positions of an array
    path: tuple[Step, ...]
    fit: OrdinalFit

    @property
    def dropped(self) -> list[Any]:
        return [step.dropped for step in self.path[1:]]

    @property
    def aic(self) -> float:
        return self.path[-1].aic


def backward_aic(X: Any, y: Any, *, levels: Sequence[Any] | None = None, every_candidate: bool = False) -> Selection:
    """Drop the term whose removal lowers the AIC most, until none does. Takes what `ProportionalOdds.fit` takes.

    With `every_candidate`, which is slower, each step also records the AIC of every removal that was open to it.
    """
    encoding, design, _, codes = encode(X, y, levels)
    terms, path = select(design, codes, every_candidate=every_candidate)
    chosen = design.with_terms(terms)
    fit = fit_ordinal(chosen, codes)
    warn_of_separation(fit, chosen, codes)
    key = dict(zip(design.terms, encoding.keys, strict=True))
    steps = tuple(replace(step, dropped=key.get(step.dropped)) for step in path)
    return Selection([key[term] for term in terms], steps, fit)


def select(
    design: Design, y: np.ndarray, *, every_candidate: bool = False, weights: np.ndarray | None = None
) -> tuple[tuple[str, ...], tuple[Step, ...]]:
    """The terms kept and the path to them. `every_candidate` also fits and records the removals that cannot win.

    With `weights`, each row counts for that many cases.
    """
    likelihood = likelihood_of(design, y)
    if weights is not None:
        likelihood = likelihood.reweighted(weights[None])
    optimum = maximise(likelihood, ROUGH_LOG_ODDS)
    if separated := not optimum.converged[0]:
        # Separated models all fit perfectly, so their likelihoods cannot rank them. Penalised ones can.
        optimum = maximise(likelihood := penalise(likelihood, design))
    (path,) = walk(design, likelihood, optimum.parameters, every_candidate)
    terms = kept_terms(design, path)
    if not separated or len(path) == 1:
        return terms, tuple(path)
    terms, (reached, *rest) = select(design.with_terms(terms), y, every_candidate=every_candidate, weights=weights)
    return terms, (*path[:-1], replace(reached, dropped=path[-1].dropped), *rest)


def kept_terms(design: Design, path: Sequence[Step]) -> tuple[str, ...]:
    dropped = {step.dropped for step in path}
    return tuple(term for term in design.terms if term not in dropped)
