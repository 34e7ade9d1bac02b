"""Testing a finished model on labelled eyes, from its own device or another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.device import device_label, parse_device
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.table import Table, TableOptions
from kerato.models.file import Model
from kerato.models.rules import Use, refusals, source_refusal
from kerato.models.score import SURE
from kerato.models.tables import model_eyes, read_for_model
from kerato.readers.tables import open_table
from kerato.stats.confusion import Confusion, confusion
from kerato.stats.estimate import Estimate
from kerato.stats.resample import share_of
from kerato.stats.roc import auc_interval
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.copies import originals
from kerato.studies.cohort.outcome import describe, label_key, listed, match_levels, tally, two_levels
from kerato.studies.cohort.result import with_ranges
from kerato.studies.cohort.rows import Rows, patient_column
from kerato.studies.evaluation import Evaluation, evaluate
from kerato.studies.fitted import performance

if TYPE_CHECKING:
    from kerato.readers.tables import Source

ENOUGH_EYES = 100  # on each side, the usual least for a validation (recalled)


@dataclass(frozen=True)
class Validation:
    model: Model  # a copy whose card has this result
    cohort: Cohort
    probabilities: np.ndarray
    evaluation: Evaluation  # the first level against the rest
    confusion: Confusion
    auc_by_level: dict[str, Estimate]
    called_healthy: Estimate  # the share of the other levels' eyes that were given the first
    unclear: float | None  # the share of eyes with no stage at 95%
    usable: bool  # whether analyze, follow-up and the web app will use the copy on such eyes
    notes: tuple[Note, ...]

    @property
    def headline(self) -> str:
        eyes = f"{'simulated ' if self.cohort.simulated else ''}{device_label(self.cohort.device)} eyes"
        if any(note.code in ("training_eyes", "patients_ignored") for note in (*self.notes, *self.cohort.notes)):
            return f"These {eyes} are no fair test of {self.model.name}."
        if self.evaluation.auc.low > 0.5:
            return f"{self.model.name} beats chance on these {eyes}."
        return f"{self.model.name} has not been shown to beat chance on these {eyes}."

    @property
    def summary(self) -> list[str]:
        """The result in plain sentences."""
        found, first, device = self.evaluation, self.model.levels[0], device_label(self.cohort.device)
        false_alarms = 1 - self.confusion.by_class[first].sensitivity.value
        levels = self.model.levels
        cases = f"'{levels[1]}'" if len(levels) == 2 else f"not '{first}'"
        if not self.usable:
            fate = "but only `kerato score` will run it: the clinic needs fair tests, with AUC intervals above 0.5"
        elif self.cohort.simulated:
            fate = "but simulated eyes never qualify a model for real ones"
        else:
            fate = "and analyze, follow-up and the web app will use it"
        return [
            f"In {len(self.cohort.y):,} eyes of {self.cohort.patient_count:,} patients, the AUC for finding those "
            f"that are {cases} is {found.auc.show()}; 0.5 is chance and 1 is perfect.",
            f"It missed {self.called_healthy.show(percent=True)} of them, "
            f"and raised a false alarm in {false_alarms:.0%} of the eyes that are '{first}'.",
            *([f"A score would say 'unclear' for {self.unclear:.0%} of the eyes."] if self.unclear else []),
            *(note.text for note in self.notes),
            f"The validated copy lists {device} with this result, {fate}.",
        ]

    def to_json(self) -> dict[str, Any]:
        kept = ("usable", "cohort", "evaluation", "confusion", "auc_by_level", "called_healthy", "unclear", "notes")
        area = self.evaluation.auc
        headline = {"auc": area.value, "auc_low": area.low, "auc_high": area.high}
        about = {"model": self.model.name, "device": self.cohort.device, "simulated": self.cohort.simulated}
        return {**about, **headline, **{name: getattr(self, name) for name in kept}}


def validate_source(
    model: Model,
    source: "Source",
    options: TableOptions | None = None,
    *,
    outcome: str,
    patient: str | None = None,
    secondary: bool = False,
    **choices: Any,
) -> Validation:
    """Read a table for the model, then `validate_model`."""
    sheet = open_table(source, options, secondary=secondary)
    text = list(filter(None, [sheet.resolve(outcome), patient_column(sheet.columns, patient, sheet.source)]))
    return validate_model(model, read_for_model(sheet, model, text), outcome=outcome, patient=patient, **choices)


def validate_model(
    model: Model,
    table: Table,
    *,
    outcome: str,
    device: str,
    patient: str | None = None,
    levels: str | Sequence[str] | None = None,
    positive: str | None = None,
    seed: int = 0,
    training: Cohort | None = None,
) -> Validation:
    """`levels` or `positive` give the table's labels where they are not the model's own.

    The patients of the model's `training` cohort, where that is at hand, are left out if any others remain.
    """
    cohort, seen_before = _cohort(
        model, table, table.resolve(outcome), parse_device(device), patient, levels, positive, training
    )
    chances = model.predict(cohort.X)
    calls = model.parameters.calls(chances)
    affected, risk = cohort.y > 0, chances[:, 1:].sum(axis=1).clip(0, 1)
    evaluation = evaluate(affected, risk, cohort, event=model.event, called=calls > 0, seed=seed)

    if seen_before:  # with no interval, the record is no evidence
        record = performance(cohort, Estimate(evaluation.auc.value), f"Scored its training eyes in {cohort.source}.")
    else:
        record = performance(cohort, evaluation.auc, f"Scored unchanged in {cohort.source}; interval by patient.")
    copy = model.with_card(performance=(*model.card.performance, record))
    second = model.levels[1] if len(model.levels) == 2 else None
    return Validation(
        model=copy,
        cohort=cohort,
        probabilities=chances,
        evaluation=evaluation,
        confusion=confusion(cohort.y, calls, model.levels, positive=second, patients=cohort.patients),
        auc_by_level={
            level: evaluation.auc
            if second
            else auc_interval(cohort.y == code, chances[:, code], cohort.patients, seed=seed)
            for code, level in enumerate(model.levels)
        },
        called_healthy=share_of(calls[affected] == 0, cohort.patients[affected]),
        unclear=None if model.is_risk else float((chances.max(axis=1) < SURE).mean()),
        usable=copy.card.beats_chance(cohort.device, cohort.simulated),
        notes=tuple(_cautions(cohort, evaluation, seen_before)),
    )


def _cohort(
    model: Model,
    table: Table,
    outcome: str,
    device: str,
    patient: str | None,
    levels: str | Sequence[str] | None,
    positive: str | None,
    training: Cohort | None,
) -> tuple[Cohort, bool]:
    """The eyes to be scored, and whether the model was fitted on them."""
    for term in model.inputs:
        if table.resolve(term.name) == outcome:
            raise KeratoError(f"'{outcome}' is an input of {model.name}, so it cannot be the outcome.")
    eyes = model_eyes(table, model, device, outcome)
    if refusal := source_refusal(model, device, bool(eyes.simulated.any()), use=Use.VALIDATION):
        raise KeratoError(f"{refusal.text} No validation changes that: fit a model on real eyes with `kerato study`.")
    rows = Rows(table, eyes, device, outcome, patient_column(table.columns, patient, table.source))
    rows.leave_out_ineligible(model.is_risk)
    labels = _labels(model, rows, levels, positive)
    matched = match_levels(rows.labels, labels, table.source, outcome, complete=False)
    rows.leave_out(matched.faults.items())
    X = eyes.matrix(model.inputs)
    rows.leave_out(enumerate(refusals(model, eyes, X, Use.VALIDATION)))
    seen = _training_patients(rows, training) if training else np.zeros(len(eyes), bool)
    if len(set(matched.y[rows.kept][~seen[rows.kept]] > 0)) == 2:
        reason = Note("training_patient", "The model was fitted on this patient.")
        rows.leave_out((place, reason) for place in np.flatnonzero(seen).tolist())

    pairs = ", ".join(f"'{label}' as {level}" for label, level in zip(labels, model.levels, strict=True))
    notes = [] if tuple(labels) == model.levels else [Note("labels", f"The outcome was read with {pairs}.")]
    cohort = rows.cohort(replace(matched, levels=model.levels), model.inputs, X[rows.kept], notes)
    if cohort.y.all() or not cohort.y.any():
        problem = f"A validation needs eyes that are '{labels[0]}' and eyes that are not"
        remedy = f"The column holds {describe(rows.labels)}. {cohort.account.sentence}"
        raise KeratoError(located(problem, file=table.source, column=outcome, remedy=remedy))
    # A file holds no rows, but the lowest, median and highest values of its measures give their table away.
    measured = any(not term.levels and (term.name in MEASURES or term.span[1] % 1) for term in model.inputs)
    same_ranges = measured and with_ranges(model.inputs, cohort.X) == model.inputs
    return cohort, bool(same_ranges or seen[rows.kept].any())


def _training_patients(rows: Rows, training: Cohort) -> np.ndarray:
    """Two tables may both number their patients from 1, so equal ids count only once a copied eye bears them out."""
    frame, before = rows.table.frame, training.frame
    shared = [name for name in frame if name in before and name not in ("patient", rows.patient)]
    seen = originals(pd.concat([before[shared], frame[shared]]))[len(before) :] < len(before)
    if rows.patient is None or rows.patient not in before:
        return seen
    ids = frame[rows.patient]
    known = ids.isin(before[rows.patient]).to_numpy()
    return ids.isin(ids[seen]).to_numpy() | (known & (known & seen).any())


def _labels(model: Model, rows: Rows, levels: str | Sequence[str] | None, positive: str | None) -> list[str]:
    """The table's label for each of the model's levels."""
    found, codes = tally(rows.labels).keys(), [str(code) for code in range(len(model.levels))]
    if levels is not None and positive is not None:
        raise KeratoError("Give --levels or --positive, not both.")
    if levels is not None:
        labels = listed(levels)
    elif positive is not None:
        labels = two_levels(rows.labels, str(positive), rows.table.source, rows.outcome)
    elif label_key(model.levels[0]) in found and len(found & set(map(label_key, model.levels))) > 1:
        labels = list(model.levels)
    else:
        labels = codes if found == set(codes) else []
    if len(labels) != len(model.levels):
        problem = f"It holds {describe(rows.labels)}, and the model's levels are {', '.join(model.levels)}"
        remedy = f"Give --levels with the table's label for each of the {len(codes)}, in that order; A+B joins two."
        raise KeratoError(located(problem, file=rows.table.source, column=rows.outcome, remedy=remedy))
    return labels


def _cautions(cohort: Cohort, evaluation: Evaluation, seen_before: bool) -> list[Note]:
    notes = []
    if seen_before:
        text = "The model was fitted on these eyes, so the figures flatter it and do not count as validation."
        notes.append(Note("training_eyes", text))
    if (fewest := min(int((cohort.y == 0).sum()), int((cohort.y > 0).sum()))) < ENOUGH_EYES:
        text = f"The smaller side has {fewest} eyes; a firm validation needs about {ENOUGH_EYES} on each."
        notes.append(Note("few_eyes", text))
    if declined := sum(each.code in ("far_outside_training", "beyond_stages") for each in cohort.account.left_out):
        text = f"The model declined {declined} eyes as unlike its training eyes. The figures are for the others."
        notes.append(Note("declined", text))
    if (shift := evaluation.calibration.intercept).low > 0 or shift.high < 0:
        text = f"Its probabilities of {evaluation.event} are too {'low' if shift.low > 0 else 'high'} for these eyes."
        notes.append(Note("miscalibrated", f"{text} Refit it on your own eyes before relying on them."))
    if (slope := evaluation.calibration.slope).high < 1:
        notes.append(Note("overconfident", f"It is surer than it should be: calibration slope {slope.show()}."))
    return notes
