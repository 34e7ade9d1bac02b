"""The command groups, and the options that several commands share."""

from typing import Annotated, Any

import typer

app = typer.Typer(
    name="kerato",
    help="Keratoconus assessment, staging and follow-up. Not a certified medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts at once
)
study = typer.Typer(help="Fit and validate a model, or measure noise, on your own eyes.", no_args_is_help=True)
simulate = typer.Typer(help="Write synthetic scans or tables with known truth.", no_args_is_help=True)
admin = typer.Typer(help="Manage a clinic's accounts, imports and backups.", no_args_is_help=True)
app.add_typer(study, name="study")
app.add_typer(simulate, name="simulate")
app.add_typer(admin, name="admin")

DEVICE_HELP = "pentacam, sirius, ms39, orbscan, or a name of your own."

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a summary.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite existing outputs.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same results.")]
RequiredDevice = Annotated[str, typer.Option("--device", metavar="D", help=DEVICE_HELP)]
OptionalDevice = Annotated[str | None, typer.Option("--device", metavar="D", help=DEVICE_HELP)]


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)
