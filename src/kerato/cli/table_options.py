"""The options of every command that reads a table, and what it prints of the reading."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from kerato.cli.app import option
from kerato.cli.console import say
from kerato.domain.errors import KeratoError
from kerato.domain.phrases import some
from kerato.domain.table import Table, TableAccount, TableOptions

_LISTED = 20


def _gather(
    column: Annotated[
        list[str] | None, option("THEIRS=ours", "Say what a column holds; 'other' or 'ignore' if not ours. Repeatable.")
    ] = None,
    mapping: Annotated[Path | None, option("FILE", "Column meanings saved by `kerato columns`.")] = None,
    date_order: Annotated[str | None, option("dmy|mdy|ymd", "What comes first, if the dates do not show it.")] = None,
    acuity_scale: Annotated[str | None, option("decimal|logmar", "For acuity whose header names no scale.")] = None,
    eye_codes: Annotated[str | None, option("RIGHT,LEFT", "The table's codes for the eyes, such as 1,2.")] = None,
    sex_codes: Annotated[str | None, option("MALE,FEMALE", "The table's codes for sex, such as 1,0.")] = None,
    decimal_mark: Annotated[str | None, option("point|comma", "Settles numbers such as 1,234.")] = None,
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.")] = None,
) -> TableOptions:
    columns: dict[str, str] = {}
    for pair in column or ():
        theirs, _, ours = (part.strip() for part in pair.rpartition("="))
        if not theirs or not ours:
            raise KeratoError(f"--column is '{pair}'. Write THEIRS=ours, as in --column \"Steep K=k2_d\".")
        if columns.setdefault(theirs, ours) != ours:
            raise KeratoError(f"--column gives '{theirs}' two meanings. Keep one.")
    eyes, sexes = (None if codes is None else tuple(codes.split(",")) for codes in (eye_codes, sex_codes))
    return TableOptions(columns, mapping, date_order, acuity_scale, sheet, eyes, sexes, decimal_mark)


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options above in place of the command's `table_options` parameter."""
    shared = inspect.signature(_gather).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        options = _gather(**{name: given.pop(name) for name in shared})
        command(**given, table_options=options)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*own.values(), *shared.values())
        if parameter.name != "table_options"
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def show_table(table: Table | TableAccount) -> None:
    """Tell on standard error how the columns were understood, and what was left out."""
    account = table.account if isinstance(table, Table) else table
    say(account.summary)
    as_named = [each.name for each in account.columns if each.headers == (each.name,) and not each.conversion]
    if as_named:
        say(f"  Read as named: {some(as_named, 2 * _LISTED)}")
    for column in account.columns:
        if column.name not in as_named:
            headers = " and ".join(f"'{own}'" for own in dict.fromkeys(column.headers) if own not in ("", column.name))
            header = f"{headers} -> " if headers else ""
            say(f"  {header}{column.name}{f' ({column.conversion})' if column.conversion else ''}")
    for line in account.remarks(_LISTED):
        say(f"  {line}")
