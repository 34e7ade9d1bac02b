"""Test a model on labelled eyes, and write a copy whose card has the result."""

from collections.abc import Sequence
from pathlib import Path

from kerato.domain.table import TableOptions
from kerato.models.file import Model, load_model
from kerato.readers.tables import Source
from kerato.reports.study.folder import check_outputs, write_study
from kerato.reports.study.validation import validation_report
from kerato.studies.validation import Validation, validate_source
from kerato.studies.validation.overlap import Training, fitted_beside, training_rows


def validate(
    table: Source,
    *,
    model: str | Path | Model,
    outcome: str,
    device: str,
    out: str | Path,
    training: Source | None = None,
    patient: str | None = None,
    levels: str | Sequence[str] | None = None,
    positive: str | None = None,
    seed: int = 0,
    figures: str = "svg",
    force: bool = False,
    table_options: TableOptions | None = None,
) -> Validation:
    """Write model.json, report.html, results.json, tables and figures into `out`.

    `training` is the table that the model was fitted on, whose patients are then left out.
    """
    check_outputs(Path(out), figures, force=force)
    loaded = load_model(model)
    known: Training = None
    if training is not None:
        known = training_rows(loaded, training, table_options, patient)
    elif not isinstance(model, Model) and Path(model).exists():
        known = fitted_beside(Path(model), loaded)
    result = validate_source(
        loaded,
        table,
        table_options,
        outcome=outcome,
        device=device,
        patient=patient,
        levels=levels,
        positive=positive,
        seed=seed,
        training=known,
    )
    write_study(Path(out), validation_report(result, seed), result, result.model, figures=figures)
    return result
