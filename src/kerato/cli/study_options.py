"""The options that the studies, `score` and `validate` share, and what they print of a cohort."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kerato.cli.console import say
from kerato.cli.table_options import show_table

if TYPE_CHECKING:
    from kerato.studies.cohort import Cohort

_LISTED = 20

TableArgument = Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV or Excel table, one row an eye.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the model, report and tables.")]
_OUTCOME = typer.Option("--outcome", metavar="COL", help="The column that holds each eye's label.")
Outcome = Annotated[str, _OUTCOME]
OptionalOutcome = Annotated[str | None, _OUTCOME]
_LEVELS = typer.Option("--levels", metavar="LOW,...,HIGH", help="The labels, healthy first. A+B joins two.")
Levels = Annotated[str, _LEVELS]
OptionalLevels = Annotated[str | None, _LEVELS]
Positive = Annotated[str | None, typer.Option("--positive", metavar="LABEL", help="The label of the event.")]
Patient = Annotated[
    str | None,
    typer.Option("--patient", metavar="COL|none", help="The patient id column; none if each row is another person."),
]
Predictors = Annotated[
    str | None,
    typer.Option("--predictors", metavar="A,B,...|all", help="Default: the catalogue's measures, and sex."),
]
Protocol = Annotated[
    str | None, typer.Option("--protocol", metavar="paper", help="Follow the paper's method, for comparison only.")
]
FigureFormat = Annotated[str, typer.Option("--figures", metavar="svg|png|none", help="How to export the figures.")]
ModelOption = Annotated[str, typer.Option("--model", metavar="FILE|NAME", help="A model file or a built-in model.")]


def tell_cohort(cohort: "Cohort") -> None:
    """Tell on standard error how the table was read, and which rows and predictors were left out."""
    show_table(cohort.reading)
    say(cohort.account.sentence)
    told_in_bulk = ("unreadable_row", "further_level", "same_patient", "other_device")
    rows = [each for each in cohort.account.left_out if each.code not in told_in_bulk]
    rows.sort(key=lambda each: each.code != "unknown_label")
    for each in rows[:_LISTED]:
        say(f"  Left out: row {each.row}: {each.reason}")
    if len(rows) > _LISTED:
        say(f"  Left out: {len(rows) - _LISTED:,} more, which left_out.csv lists.")
    for note in cohort.notes:
        say(f"  {note.text}")
