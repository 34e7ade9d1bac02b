"""The one path from an eye to its score, for table rows, scans and typed values."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np

from kerato.clinical.grades import retics_grade
from kerato.clinical.screening import NOTHING_KNOWN, as_of
from kerato.domain.device import parse_device
from kerato.domain.errors import Note
from kerato.domain.estimate import Estimate
from kerato.domain.eye import Eye, Sex
from kerato.domain.table import Table
from kerato.domain.visit import Clinical
from kerato.models.eyes import Eyes
from kerato.models.file import Model
from kerato.models.inputs import term_columns
from kerato.models.rules import Use, outside_range, refusals, unproven
from kerato.models.score import SURE, UNCLEAR, Contribution, Score

__all__ = ["Score", "Use", "score_eye", "score_table"]

_MAIN_DRIVERS = 5


def score_eye(
    model: Model,
    measures: Mapping[str, float | None],
    *,
    device: str,
    eye: Eye | None = None,
    sex: Sex | None = None,
    clinical: Clinical = NOTHING_KNOWN,
    date: datetime.date | None = None,
    simulated: bool = False,
    use: Use = Use.CLINIC,
) -> Score:
    """`measures` are by catalogue name, as the examiner sees them. Treatment dated after `date` does not count."""
    names = [*(term.name for term in model.inputs if not term.levels), "cdva_decimal"]
    values = {name: np.array([measures.get(name)], dtype=float) for name in names}
    facts = {name: "yes" if fact else "no" for name, fact in asdict(clinical).items() if isinstance(fact, bool)}
    values |= {name: np.array([text], dtype=object) for name, text in {**facts, "sex": sex, "eye": eye}.items()}
    side = values["eye"]
    eyes = Eyes(values, side, [parse_device(device)], np.array([simulated or use is Use.DEMO]), [as_of(clinical, date)])
    return Score(model.name, eye=eye, **next(_findings(model, eyes, use)))


def score_table(model: Model, table: Table, device: str) -> tuple[Score, ...]:
    """One score for each row given, in order, including the rows that could not be read."""
    from kerato.models.tables import model_eyes, text_column

    found = _findings(model, model_eyes(table, model, parse_device(device)), Use.RESEARCH)
    findings = dict(zip(table.frame.index.tolist(), found, strict=True))
    findings.update({row: {"reason": Note("unreadable_row", text)} for row, text in table.reasons().items()})
    for frame in (table.frame, table.left_out):
        for name in ("patient", "eye"):
            if frame is not None and name in frame:
                for row, text in zip(frame.index.tolist(), text_column(frame, name), strict=True):
                    findings[row][name] = text
    return tuple(Score(model.name, row=row, **findings[row]) for row in table.rows)


def _findings(model: Model, eyes: Eyes, use: Use) -> Iterator[dict[str, Any]]:
    """The fields of each eye's score."""
    X = eyes.matrix(model.inputs)
    reasons = refusals(model, eyes, X, use)
    allowed = np.array([reason is None for reason in reasons], dtype=bool)
    predictions = _predictions(model, X[allowed], eyes.numbers("cdva_decimal")[allowed])
    outside = dict(outside_range(model.inputs, X, 0))
    of_source = cache(partial(_source_warnings, model))
    for row, reason in enumerate(reasons):
        if reason:
            yield {"reason": reason}
            continue
        warnings = of_source(eyes.device[row], bool(eyes.simulated[row]))
        if row in outside:
            warnings += (Note("outside_training", f"Outside the training range: {outside[row]}."),)
        if model.is_risk and eyes.clinical[row].keratoconus is None:
            warnings += (Note("diagnosis_assumed", "The risk holds only if the eye has untreated keratoconus."),)
        yield {**next(predictions), "warnings": warnings}


def _source_warnings(model: Model, device: str, simulated: bool) -> tuple[Note, ...]:
    made_up = Note("simulated_model", "This model was fitted on simulated eyes and says nothing of real ones.")
    return tuple(filter(None, [made_up if model.card.simulated else None, unproven(model, device, simulated)]))


def _predictions(model: Model, X: np.ndarray, acuity: np.ndarray) -> Iterator[dict[str, Any]]:
    chances = model.predict(X)
    calls = model.parameters.calls(chances).tolist()
    intervals = model.parameters.intervals(X, model.inputs)
    bounds = [None] * len(X) if intervals is None else intervals.tolist()
    rows = zip(chances.tolist(), calls, bounds, _contributions(model, X), acuity.tolist(), strict=True)
    for chance, call, bound, contributions, cdva in rows:
        found: dict[str, Any] = {
            "probabilities": dict(zip(model.levels, chance, strict=True)),
            "contributions": contributions,
        }
        if bound:
            found["intervals"] = dict(zip(model.levels, map(tuple, bound[:-1]), strict=True))
        if model.is_risk:
            yield {**found, "call": model.levels[call], "risk": chance[1], "high_risk": call == 1}
            continue
        if model.card.first_level_healthy:
            found["any_keratoconus"] = diseased = Estimate(min(sum(chance[1:]), 1.0), *(bound[-1] if bound else ()))
            if model.card.grades_retics and diseased.value >= SURE and cdva >= 0:
                found["retics"] = retics_grade(cdva)
        yield {**found, "call": model.levels[call] if chance[call] >= SURE else UNCLEAR}


def _contributions(model: Model, X: np.ndarray) -> Iterator[tuple[Contribution, ...]]:
    """Largest first. A category's columns count together, and a risk model names only its main drivers."""
    by_column = model.parameters.contributions(X, model.inputs)
    effects, values = np.empty((len(X), len(model.inputs))), []
    for index, (term, places) in enumerate(zip(model.inputs, term_columns(model.inputs), strict=True)):
        effects[:, index] = by_column[:, places].sum(axis=1)
        if term.levels:
            values.append([term.levels[code] for code in X[:, places].astype(int) @ np.arange(1, len(term.levels))])
        else:
            values.append(X[:, places[0]].tolist())
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, : _MAIN_DRIVERS if model.is_risk else None]
    names, labels = [term.name for term in model.inputs], [term.label for term in model.inputs]
    for row, (ranked, effect) in enumerate(zip(order.tolist(), effects.tolist(), strict=True)):
        yield tuple([Contribution(names[at], labels[at], values[at][row], effect[at]) for at in ranked])
