"""The eyes of a table on which a model can be tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.phrases import split_names
from kerato.domain.table import Table
from kerato.models.file import Model
from kerato.models.rules import Use, refusals, source_refusal
from kerato.models.tables import model_eyes
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.outcome import describe, label_key, match_levels, tally, two_levels
from kerato.studies.cohort.result import with_ranges
from kerato.studies.cohort.rows import Rows, patient_column
from kerato.studies.validation.overlap import Overlap, Training, find_overlap


def scored_eyes(
    model: Model,
    table: Table,
    outcome: str,
    device: str,
    patient: str | None,
    levels: str | Sequence[str] | None,
    positive: str | None,
    training: Training,
) -> tuple[Cohort, Overlap]:
    """The eyes to be scored, and what is known of their part in the model's training."""
    for term in model.inputs:
        if table.resolve(term.name) == outcome:
            raise KeratoError(f"'{outcome}' is an input of {model.name}, so it cannot be the outcome.")
    eyes = model_eyes(table, model, device, outcome)
    if refusal := source_refusal(model, device, bool(eyes.simulated.any()), use=Use.VALIDATION):
        raise KeratoError(f"{refusal.text} No validation changes that: fit a model on real eyes (kerato study).")
    rows = Rows(table, eyes, device, outcome, patient_column(table.columns, patient, table.source))
    rows.leave_out_ineligible(model.is_risk)
    labels = _labels(model, rows, levels, positive)
    matched = match_levels(rows.labels, labels, table.source, outcome, complete=False)
    rows.leave_out(matched.faults.items())
    X = eyes.matrix(model.inputs)
    rows.leave_out(enumerate(refusals(model, eyes, X, Use.VALIDATION)))
    overlap = find_overlap(model, rows, X, training)
    seen = overlap.seen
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
    return cohort, replace(overlap, remains=bool(same_ranges or seen[rows.kept].any()))


def _labels(model: Model, rows: Rows, levels: str | Sequence[str] | None, positive: str | None) -> list[str]:
    """The table's label for each of the model's levels."""
    found, codes = tally(rows.labels).keys(), [str(code) for code in range(len(model.levels))]
    if levels is not None and positive is not None:
        raise KeratoError("Give the levels (--levels) or the positive label (--positive), not both.")
    if levels is not None:
        labels = split_names(levels)
    elif positive is not None:
        labels = two_levels(rows.labels, str(positive), rows.table.source, rows.outcome)
    elif label_key(model.levels[0]) in found and len(found & set(map(label_key, model.levels))) > 1:
        labels = list(model.levels)
    else:
        labels = codes if found == set(codes) else []
    if len(labels) != len(model.levels):
        problem = f"It holds {describe(rows.labels)}, and the model's levels are {', '.join(model.levels)}"
        remedy = f"Give the table's label for each of the {len(codes)} levels, in that order; A+B joins two (--levels)."
        raise KeratoError(located(problem, file=rows.table.source, column=rows.outcome, remedy=remedy))
    return labels
