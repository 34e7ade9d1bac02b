"""kerato validate"""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli import study_options as options
from kerato.cli.app import Force, Json, RequiredDevice, Seed, app
from kerato.cli.console import print_json, say
from kerato.cli.table_options import with_table_options
from kerato.domain.table import TableOptions


@app.command()
@with_table_options
def validate(
    table: options.TableArgument,
    model: options.ModelOption,
    outcome: options.Outcome,
    device: RequiredDevice,
    out: options.Out,
    training: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The table that it was fitted on, to leave out its patients.")
    ] = None,
    patient: options.Patient = None,
    levels: options.OptionalLevels = None,
    positive: options.Positive = None,
    seed: Seed = 0,
    figures: options.FigureFormat = "svg",
    as_json: Json = False,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Test a model on labelled eyes, and extend it to their device."""
    from kerato.api.validate import validate as run

    result = run(
        table,
        model=model,
        outcome=outcome,
        device=device,
        out=out,
        training=training,
        patient=patient,
        levels=levels,
        positive=positive,
        seed=seed,
        figures=figures,
        force=force,
        table_options=table_options,
    )
    options.tell_cohort(result.cohort)
    if as_json:
        print_json(result)
    else:
        print(result.headline, *result.summary, sep="\n")
    say(f"Wrote {out / 'report.html'} and {out / 'model.json'}.")
