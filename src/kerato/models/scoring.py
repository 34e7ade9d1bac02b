"""The one path from an eye to its score, for table rows, scans and typed values."""

import datetime
from collections.abc import Mapping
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
from kerato.domain.visit import Clinical
from kerato.models.eyes import Eyes
from kerato.models.file import Model
from kerato.models.inputs import term_columns
from kerato.models.rules import Use, outside_range, refusals, unproven
from kerato.models.score import SURE, UNCLEAR, Contribution, Score

__all__ = ["Findings", "Score", "Use", "score_eye"]

_MAIN_DRIVERS = 5


def score_eye(
    model: Model,
    measures: Mapping[str, float | str | None],
    *,
    device: str,
    eye: Eye | None = None,
    sex: Sex | None = None,
    clinical: Clinical = NOTHING_KNOWN,
    date: datetime.date | None = None,
    simulated: bool = False,
    use: Use = Use.CLINIC,
) -> Score:
    """`measures` are by catalogue name, as the examiner sees them; a category is text.

    Treatment dated after `date` does not count.
    """
    names = [*(term.name for term in model.inputs if not term.levels), "cdva_decimal"]
    values = {name: np.array([measures.get(name)], dtype=float) for name in names}
    facts = {name: "yes" if fact else "no" for name, fact in asdict(clinical).items() if isinstance(fact, bool)}
    typed = {term.name: measures[term.name] for term in model.inputs if term.levels and measures.get(term.name)}
    values |= {
        name: np.array([text], dtype=object) for name, text in {**facts, "sex": sex, "eye": eye, **typed}.items()
    }
    side = values["eye"]
    eyes = Eyes(values, side, [parse_device(device)], np.array([simulated or use is Use.DEMO]), [as_of(clinical, date)])
    return Findings(model, eyes, use).score(0, eye=eye)


class Findings:
    """What a model says of some eyes, as arrays. A `Score` takes far longer to make than to compute."""

    def __init__(self, model: Model, eyes: Eyes, use: Use) -> None:
        self.model, self._is_risk, self._eyes = model, model.is_risk, eyes
        X = eyes.matrix(model.inputs)
        self.reasons = refusals(model, eyes, X, use)
        self._outside = dict(outside_range(model.inputs, X, 0))
        self._of_source = cache(partial(_source_warnings, model))
        scored = np.array([reason is None for reason in self.reasons], dtype=bool)
        self._places, X = scored.cumsum() - 1, X[scored]
        self._acuity = eyes.numbers("cdva_decimal")
        self._chances = model.predict(X)
        self._calls = model.parameters.calls(self._chances)
        self._bounds = model.parameters.intervals(X, model.inputs)
        self._names, self._labels = [term.name for term in model.inputs], [term.label for term in model.inputs]
        self._values, self._effects = _by_input(model, X)
        largest_first = np.argsort(-np.abs(self._effects), axis=1, kind="stable")
        self._shown = largest_first[:, : _MAIN_DRIVERS if self._is_risk else None]

    def warnings(self, place: int) -> tuple[Note, ...]:
        found = self._of_source(self._eyes.device[place], bool(self._eyes.simulated[place]))
        if place in self._outside:
            found += (Note("outside_training", f"Outside the training range: {self._outside[place]}."),)
        if self._is_risk and self._eyes.clinical[place].keratoconus is None:
            found += (Note("diagnosis_assumed", "The risk holds only if the eye has untreated keratoconus."),)
        return found

    def score(self, place: int, *, explained: bool = True, **fields: Any) -> Score:
        """`fields` say whose it is. Unless it is `explained`, it has no contributions."""
        model, at = self.model, int(self._places[place])
        if reason := self.reasons[place]:
            return Score(model.name, reason=reason, **fields)
        chances, call = self._chances[at].tolist(), int(self._calls[at])
        bounds = None if self._bounds is None else self._bounds[at].tolist()
        if bounds:
            fields["intervals"] = dict(zip(model.levels, map(tuple, bounds), strict=False))
        if self._is_risk:
            fields |= {"risk": chances[1], "high_risk": call == 1}
        elif model.card.first_level_healthy:
            diseased = fields["any_keratoconus"] = Estimate(min(sum(chances[1:]), 1.0), *(bounds[-1] if bounds else ()))
            if model.card.grades_retics and diseased.value >= SURE and self._acuity[place] >= 0:
                fields["retics"] = retics_grade(float(self._acuity[place]))
        return Score(
            model.name,
            dict(zip(model.levels, chances, strict=True)),
            call=model.levels[call] if self._is_risk or chances[call] >= SURE else UNCLEAR,
            contributions=self._contributions(at) if explained else (),
            warnings=self.warnings(place),
            **fields,
        )

    def _contributions(self, at: int) -> tuple[Contribution, ...]:
        names, labels, values, effects = (
            self._names,
            self._labels,
            self._values[at].tolist(),
            self._effects[at].tolist(),
        )
        return tuple([Contribution(names[i], labels[i], values[i], effects[i]) for i in self._shown[at].tolist()])


def _source_warnings(model: Model, device: str, simulated: bool) -> tuple[Note, ...]:
    made_up = Note("simulated_model", "This model was fitted on simulated eyes and says nothing of real ones.")
    return tuple(filter(None, [made_up if model.card.simulated else None, unproven(model, device, simulated)]))


def _by_input(model: Model, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each input's value and effect. A category's columns count together."""
    by_column = model.parameters.contributions(X, model.inputs)
    shape = len(X), len(model.inputs)
    values, effects = np.empty(shape, dtype=object), np.empty(shape)
    for index, (term, places) in enumerate(zip(model.inputs, term_columns(model.inputs), strict=True)):
        effects[:, index] = by_column[:, places].sum(axis=1)
        if term.levels:
            values[:, index] = np.array(term.levels, object)[X[:, places].astype(int) @ np.arange(1, len(term.levels))]
        else:
            values[:, index] = X[:, places[0]]
    return values, effects
