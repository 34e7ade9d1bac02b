"""Reading a study's table, and building its cohort."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, Note
from kerato.domain.phrases import split_names
from kerato.domain.table import Table, TableOptions
from kerato.models.inputs import Input, mirrors
from kerato.models.rules import missing_inputs
from kerato.models.tables import read_needed, table_eyes
from kerato.readers.tables import open_table
from kerato.studies.cohort.gaps import are_many, describe_gaps, gaps_of, imputable, parse_way
from kerato.studies.cohort.outcome import match_levels, two_levels
from kerato.studies.cohort.predictors import Predictors, Vetting, are_named, choose, is_category, unused_note
from kerato.studies.cohort.result import Cohort, with_ranges
from kerato.studies.cohort.rows import Rows, patient_column

if TYPE_CHECKING:
    from kerato.readers.tables import Source

# An unnamed predictor with more gaps than this is dropped, since it would cost too many eyes or be mostly invented.
MOST_MISSING_COMPLETE = 0.2
MOST_MISSING_IMPUTED = 0.5


def read_for_study(
    source: "Source",
    options: TableOptions | None = None,
    *,
    outcome: str,
    patient: str | None = None,
    predictors: Predictors = None,
    categories: str | Sequence[str] = (),
    for_risk: bool = False,
) -> Table:
    """Read the columns that the study needs, so that faults in the others cost nothing.

    `categories` names the predictors whose numbers are codes, not quantities.
    """
    sheet = open_table(source, options)
    text = list(filter(None, [sheet.resolve(outcome), patient_column(sheet.columns, patient, sheet.source)]))
    names = choose(sheet.columns, predictors, text, sheet.source)
    for name in map(sheet.resolve, split_names(categories)):
        if name not in names or name in MEASURES:
            fault = "is a measure" if name in MEASURES else "is not among the predictors"
            raise KeratoError(f"'{name}' {fault}. Take it out of the categories (--categories).")
        if name not in FIELDS:
            text.append(name)
    table = read_needed(sheet, names, text, sided=any(map(mirrors, names)), for_risk=for_risk)
    return replace(table, notes=(*table.notes, *unused_note(sheet.columns, [*names, *text], predictors)))


def build_cohort(
    table: Table,
    *,
    outcome: str,
    device: str,
    levels: str | Sequence[str] | None = None,
    positive: str | None = None,
    patient: str | None = None,
    predictors: Predictors = None,
    impute: bool = False,
    missing: str = "auto",
) -> Cohort:
    """Give `levels`, lowest first, for stages, or `positive` for progression, which takes untreated eyes only.

    A progression study will `impute` every gap. In a staging study, `missing` says which rows with one stay.
    """
    device, outcome = parse_device(device), table.resolve(outcome)
    patient = patient_column(table.columns, patient, table.source)
    if patient == outcome:
        raise KeratoError(f"'{outcome}' cannot be both the outcome and the patient column.")
    names = choose(table.columns, predictors, [outcome, patient or ""], table.source)
    texts = [name for name in names if is_category(table.frame[name])]
    eyes = table_eyes(
        table, device, numbers=[name for name in names if name not in texts], texts=texts, outcome=outcome
    )

    rows = Rows(table, eyes, device, outcome, patient)
    rows.leave_out_ineligible(for_risk=positive is not None)
    if positive is not None:
        levels = two_levels(rows.labels, str(positive), table.source, outcome)
    matched = match_levels(rows.labels, split_names(levels or ()), table.source, outcome)
    rows.leave_out(matched.faults.items())

    vetting = Vetting(table.source, are_named(predictors))
    inputs = vetting.inputs(names, eyes, rows.kept, MOST_MISSING_IMPUTED if impute else MOST_MISSING_COMPLETE)
    if not impute:
        if (way := parse_way(missing)) != "omit":
            inputs = vetting.measured(inputs, eyes.matrix(inputs)[rows.kept], matched.y[rows.kept])
        vetting.notes += _leave_out_incomplete(rows, inputs, matched.y, way)
        # A predictor may have varied only among the rows that have just gone.
        inputs = vetting.inputs([term.name for term in inputs], eyes, rows.kept, 1)
        inputs = vetting.independent(inputs, eyes.matrix(inputs)[rows.kept])
    vetting.remarks(inputs, eyes, rows.kept)
    X = eyes.matrix(inputs)[rows.kept]
    cohort = rows.cohort(matched, with_ranges(inputs, X), X, vetting.notes)
    for level, count in cohort.counts.items():
        if not count:
            why = " ".join([cohort.account.sentence, *(note.text for note in cohort.notes if note.code == "many_gaps")])
            raise KeratoError(f"{table.source}: no eye is left in the level '{level}'. {why}")
    return cohort


def _leave_out_incomplete(rows: Rows, inputs: tuple[Input, ...], y: np.ndarray, way: str) -> list[Note]:
    X, kept = rows.eyes.matrix(inputs), rows.kept
    empty = gaps_of(inputs, X[kept])
    staying = imputable(empty, y[kept])
    if way == "omit" or (way == "auto" and not are_many(empty)):
        staying[:] = False
    X[kept[staying]] = 0
    rows.leave_out(missing_inputs(inputs, rows.eyes, X))
    if not are_many(lost := empty & ~staying[:, None]):
        return []
    text = f"{describe_gaps(inputs, lost, len(kept))} Naming fewer predictors keeps more eyes (--predictors)."
    return [Note("many_gaps", text)]
