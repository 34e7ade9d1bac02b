"""What the commands that read visits share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.console import say
from kerato.cli.table_options import show_table
from kerato.domain.errors import Note
from kerato.domain.table import TableAccount

VisitPaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Tables of visits, Pentacam summary files, scans or folders.")
]
ClinicalOption = Annotated[
    Path | None, typer.Option("--clinical", metavar="TABLE", help="Identity, acuity, diagnosis and treatment.")
]


def show_reading(accounts: Iterable[TableAccount], notes: Iterable[Note]) -> None:
    for account in accounts:
        show_table(account)
    for note in notes:
        say(note.text)


def exit_on_failures(failures: Sequence[str]) -> None:
    for failure in failures:
        say(f"kerato: {failure}")
    if failures:
        say(f"Files that failed: {len(failures):,}. The result lacks their visits.")
        raise typer.Exit(1)
