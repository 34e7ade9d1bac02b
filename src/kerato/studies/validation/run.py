"""The steps of a validation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kerato.domain.device import parse_device
from kerato.domain.table import Table, TableOptions
from kerato.models.file import Model
from kerato.models.score import SURE
from kerato.models.tables import read_for_model
from kerato.readers.tables import open_table
from kerato.stats.confusion import confusion
from kerato.stats.estimate import Estimate
from kerato.stats.resample import share_of
from kerato.stats.roc import auc_interval
from kerato.studies.cohort.rows import patient_column
from kerato.studies.evaluation import evaluate
from kerato.studies.fitted import performance
from kerato.studies.validation.eyes import scored_eyes
from kerato.studies.validation.overlap import Training
from kerato.studies.validation.result import Validation, cautions

if TYPE_CHECKING:
    from kerato.readers.tables import Source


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
    training: Training = None,
) -> Validation:
    """`levels` or `positive` give the table's labels where they are not the model's own.

    The patients whom `training` shows that the model was fitted on are left out if any others remain.
    """
    cohort, overlap = scored_eyes(
        model, table, table.resolve(outcome), parse_device(device), patient, levels, positive, training
    )
    chances = model.predict(cohort.X)
    calls = model.parameters.calls(chances)
    affected, risk = cohort.y > 0, chances[:, 1:].sum(axis=1).clip(0, 1)
    evaluation = evaluate(affected, risk, cohort, event=model.event, called=calls > 0, seed=seed)

    # With no interval, a record is no evidence. Eyes that may have trained a model never stand in for a fair test.
    own = model.card.performance[0]
    void = overlap.remains or (overlap.likely and own.patients is not None and own.auc_low is None)
    area = Estimate(evaluation.auc.value) if void else evaluation.auc
    record = performance(cohort, area, f"Scored unchanged in {cohort.source}. {overlap.claim}")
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
        notes=(*overlap.notes, *cautions(cohort, evaluation)),
        independence=overlap.claim,
    )
