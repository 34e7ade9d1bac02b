"""kerato score"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kerato.cli.app import Force, Json, RequiredDevice, app
from kerato.cli.console import print_json, say
from kerato.cli.study_options import ModelOption, TableArgument
from kerato.cli.table_options import show_table, with_table_options
from kerato.domain.table import TableOptions

if TYPE_CHECKING:
    from kerato.models.scores import Scores

_OF_ONE_ROW = ("outside_training",)


@app.command()
@with_table_options
def score(
    table: TableArgument,
    model: ModelOption,
    device: RequiredDevice,
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the scores: .csv, .xlsx or .json.")] = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Score each row of a table with a model."""
    from kerato.api.score import score as run

    scores = run(table, model=model, device=device, out=out, force=force, table_options=table_options)
    show_table(scores.reading)
    if as_json:
        print_json(iter(scores))
    elif out is None:
        for each in scores.unexplained():
            who = " ".join(filter(None, [f"row {each.row}", each.patient, each.eye]))
            cautions = [note.text for note in each.warnings if note.code in _OF_ONE_ROW]
            print("  ".join([who, each.summary, *cautions]))
    _tell(scores)
    if out:
        say(f"Wrote {out}.")


def _tell(scores: "Scores") -> None:
    """Sum up on standard error: each warning about the model once, and the commonest reasons for no score."""
    reasons = scores.reasons()
    unit = "eyes" if scores.reading.two_eyes_a_row else "rows"
    say(f"{scores.model.name} scored {len(scores) - reasons.total():,} of {len(scores):,} {unit}.")
    for text, count in reasons.most_common(3):
        if count > 1 or len(reasons) == 1:
            say(f"  No score for {count:,}: {text}")
    for note in scores.warnings():
        if note.code not in _OF_ONE_ROW:
            say(f"  {note.text}")
