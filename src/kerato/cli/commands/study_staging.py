"""kerato study staging"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kerato.cli import study_options as options
from kerato.cli.app import Force, Jobs, Json, RequiredDevice, Seed, study
from kerato.cli.console import console, print_json, progress_bar, say
from kerato.cli.table_options import with_table_options
from kerato.domain.table import TableOptions

if TYPE_CHECKING:
    from kerato.studies.staging.result import StagingStudy


@study.command()
@with_table_options
def staging(
    table: options.TableArgument,
    outcome: options.Outcome,
    levels: options.Levels,
    device: RequiredDevice,
    out: options.Out,
    validation: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Other patients, to test the model on.")
    ] = None,
    patient: options.Patient = None,
    predictors: options.Predictors = None,
    categories: Annotated[
        str, typer.Option(metavar="A,B,...", help="Predictors whose numbers are codes, such as a centre's.")
    ] = "",
    preset: Annotated[
        str | None, typer.Option(metavar="emklas", help="The paper's five predictors, taken as they are.")
    ] = None,
    selection: Annotated[
        str | None, typer.Option(metavar="aic|none", help="Backward AIC (the default), or keep every predictor.")
    ] = None,
    missing: Annotated[
        str | None,
        typer.Option(metavar="auto|omit|impute", help="Eyes with a gap. Default: impute if they are over 10% of all."),
    ] = None,
    protocol: options.Protocol = None,
    resamples: Annotated[int, typer.Option(metavar="N", help="Bootstrap resamples.")] = 100,
    seed: Seed = 0,
    figures: options.FigureFormat = "svg",
    jobs: Jobs = None,
    as_json: Json = False,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Fit and validate a model that stages eyes, as in the EMKLAS paper."""
    from kerato.api.study_staging import study_staging

    with progress_bar("Staging study") as progress:
        result = study_staging(
            table,
            outcome=outcome,
            levels=levels,
            device=device,
            out=out,
            validation=validation,
            patient=patient,
            predictors=predictors,
            categories=categories,
            preset=preset,
            selection=selection,
            missing=missing,
            protocol=protocol,
            resamples=resamples,
            seed=seed,
            figures=figures,
            jobs=jobs,
            force=force,
            table_options=table_options,
            progress=progress,
        )
    options.tell_cohort(result.cohort)
    for note in result.notes:
        if note not in result.cohort.notes and note.text not in result.summary:
            say(f"  {note.text}")
    if result.validation:
        options.tell_cohort(result.validation.cohort)
    if as_json:
        print_json(result)
    else:
        _show(result)
    say(f"Wrote {out / 'report.html'} and {out / 'model.json'}.")


def _show(result: "StagingStudy") -> None:
    from rich import box
    from rich.table import Column, Table

    from kerato.reports.wording import p_value

    screen = console()
    screen.print(f"{result.headline}.", style="bold", soft_wrap=True)
    for sentence in result.summary:
        screen.print(f"- {sentence}", soft_wrap=True)
    numbers = (Column(title, justify="right") for title in ("Coefficient", "SE", "p"))
    table = Table(Column("Term", overflow="fold"), *numbers, box=box.SIMPLE_HEAD)
    rows = [(row.column, row.estimate, row.standard_error, row.p) for row in result.coefficient_table]
    rows += [(cut, value, result.threshold_standard_errors[cut], None) for cut, value in result.thresholds.items()]
    for name, estimate, error, p in rows:
        table.add_row(name, f"{estimate:.4g}", "" if error is None else f"{error:.3g}", "" if p is None else p_value(p))
    screen.print(table)
