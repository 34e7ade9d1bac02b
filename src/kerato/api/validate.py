"""Test a model on labelled eyes, and write a copy whose card has the result."""

from collections.abc import Sequence
from pathlib import Path

from kerato.domain.table import TableOptions
from kerato.models.file import Model, load_model
from kerato.readers.tables import Source
from kerato.reports.study.folder import check_outputs, write_study
from kerato.reports.study.validation import validation_report
from kerato.studies.validation import Validation, validate_source


def validate(
    table: Source,
    *,
    model: str | Path | Model,
    outcome: str,
    device: str,
    out: str | Path,
    patient: str | None = None,
    levels: str | Sequence[str] | None = None,
    positive: str | None = None,
    seed: int = 0,
    figures: str = "svg",
    force: bool = False,
    table_options: TableOptions | None = None,
) -> Validation:
    """Write model.json, report.html, results.json, tables and figures into `out`."""
    check_outputs(Path(out), figures, force=force)
    result = validate_source(
        load_model(model),
        table,
        table_options,
        outcome=outcome,
        device=device,
        patient=patient,
        levels=levels,
        positive=positive,
        seed=seed,
    )
    write_study(Path(out), validation_report(result, seed), result, result.model, figures=figures)
    return result
