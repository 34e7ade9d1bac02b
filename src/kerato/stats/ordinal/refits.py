"""The whole fitting procedure, repeated on resamples or folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import fit_ordinal, likelihood_of, maximise
from kerato.stats.ordinal.likelihood import Likelihood
from kerato.stats.ordinal.newton import ROUGH_LOG_ODDS, minimise
from kerato.stats.ordinal.pooling import completed_for
from kerato.stats.ordinal.probabilities import level_probabilities
from kerato.stats.ordinal.selection import kept_terms, select
from kerato.stats.ordinal.walk import walk

_LARGEST_BATCHED = 400_000  # rows times columns squared


@dataclass(frozen=True, eq=False)
class Refit:
    """A model that saw only the rows drawn, with what it predicts for the others."""

    terms: tuple[str, ...]
    penalised: bool
    held_out: np.ndarray  # row positions
    probabilities: np.ndarray


def goes_together(design: Design, selecting: bool) -> bool:
    """A batch saves calls, but cannot shed the rows and columns that each of its problems has no use for."""
    return not design.has_gaps and (not selecting or design.x.size * len(design.columns) <= _LARGEST_BATCHED)


def refit(design: Design, y: np.ndarray, counts: np.ndarray, *, selecting: bool) -> list[Refit | None]:
    """One refit for each row of `counts`, which says how often each case is drawn. None where a level is not drawn."""
    complete = (counts @ (y[:, None] == np.arange(y.max() + 1))).all(axis=1)
    refits: Iterator[Refit]
    if goes_together(design, selecting):
        refits = _together(design, y, counts[complete], selecting)
    else:
        refits = (_alone(completed_for(design, y, drawn), y, drawn, selecting=selecting) for drawn in counts[complete])
    return [next(refits) if usable else None for usable in complete]


def _alone(design: Design, y: np.ndarray, drawn: np.ndarray, *, selecting: bool) -> Refit:
    own = np.flatnonzero(drawn)
    training = design.with_rows(own).informative()
    if selecting:
        training = training.with_terms(select(training, y[own], weights=drawn[own])[0])
    rows = np.repeat(np.arange(len(own)), drawn[own])
    fit = fit_ordinal(training.with_rows(rows), y[own][rows])
    held_out = np.flatnonzero(drawn == 0)
    x = design.with_rows(held_out).with_columns(fit.columns).x
    return Refit(training.terms, fit.penalised, held_out, fit.probabilities(x))


def _together(design: Design, y: np.ndarray, counts: np.ndarray, selecting: bool) -> Iterator[Refit]:
    """A resample with no unique finite optimum is fitted alone."""
    likelihood = likelihood_of(design, y)
    whole = maximise(likelihood, ROUGH_LOG_ODDS)
    # The start is the fit to all rows, but a unique optimum keeps no trace of its start.
    start = whole.parameters[0] if whole.converged[0] else likelihood.null_parameters()
    batch = likelihood.reweighted(counts)
    optima = minimise(batch, np.tile(start, (len(counts), 1)))
    unique = optima.converged & identified(batch.information(optima.parameters))
    z = design.standardised[0]
    chosen: Iterator[tuple[str, ...]] = repeat(design.terms)
    if selecting and unique.any():
        chosen, optima.parameters[unique] = _selected(design, batch.only(unique), optima.parameters[unique])
    for drawn, parameters, settled in zip(counts, optima.parameters, unique, strict=True):
        if not settled:
            yield _alone(design, y, drawn, selecting=selecting)
            continue
        held_out = np.flatnonzero(drawn == 0)
        slopes, thresholds = parameters[: z.shape[1]], parameters[z.shape[1] :]
        yield Refit(next(chosen), False, held_out, level_probabilities(z[held_out] @ slopes, thresholds))


def _selected(design: Design, batch: Likelihood, full: np.ndarray) -> tuple[Iterator[tuple[str, ...]], np.ndarray]:
    """Each problem's terms, and its optimum with the other slopes at zero."""
    chosen = [kept_terms(design, path) for path in walk(design, batch, full)]
    free = np.ones(full.shape, bool)
    free[:, : batch.slopes] = [[term in terms for term in design.term_of_column] for terms in chosen]
    return iter(chosen), minimise(batch, np.tile(batch.null_parameters(), (len(full), 1)), free).parameters


def identified(information: np.ndarray) -> np.ndarray:
    """Which of a batch of information matrices are far from singular."""
    spectrum = np.linalg.eigvalsh(information)
    return spectrum[:, 0] > 1e-11 * spectrum[:, -1]
