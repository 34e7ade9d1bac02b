"""`kerato columns`."""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.app import Force, Json, app
from kerato.cli.console import print_json, say
from kerato.cli.table_options import with_table_options
from kerato.domain.table import TableAccount, TableOptions


@app.command()
@with_table_options
def columns(
    table: Annotated[list[Path], typer.Argument(metavar="TABLE...", help="A table, or Pentacam summary files.")],
    as_json: Json = False,
    save_mapping: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the columns' meanings for --mapping.")
    ] = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Show how a table's columns are understood, and which rows are impossible."""
    from kerato.api.columns import columns as understand

    account = understand(table, save_mapping=save_mapping, force=force, table_options=table_options)
    if as_json:
        print_json(account)
    else:
        print("\n".join(_lines(account)))
    if save_mapping:
        say(f"Saved the mapping to {save_mapping}.")


def _lines(account: TableAccount) -> list[str]:
    rows = [("Header", "Read as", "Meaning")]
    rows += [(" + ".join(filter(None, each.headers)), each.name, each.meaning) for each in account.columns]
    header_width, name_width = (min(max(len(row[side]) for row in rows), 32) for side in (0, 1))
    lines = [f"{header:{header_width}}  {name:{name_width}}  {meaning}" for header, name, meaning in rows]
    remarks = account.remarks()
    return [account.summary, "", *lines, *([""] if remarks else []), *remarks]
