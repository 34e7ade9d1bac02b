"""Pentacam summary files (*-LOAD.CSV): one row an exam, from all the lines that the files hold for it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.table import Column, RowProblem, Table
from kerato.domain.words import compact
from kerato.readers.tables.layout import is_pentacam_summary
from kerato.readers.tables.sheet import OpenTable, Request, Sheet

_KEYS = ("patient", "eye", "date", "time")
# The others hold several lines an exam, or other quantities under the same headers.
_OTHER_KINDS = ("corpwr", "keio", "fourier", "eccsag", "corneoscleral", "axlscan", "zernike")


class Summary(OpenTable):
    def __init__(self, sheets: Sequence[Sheet], source: str) -> None:
        for sheet in sheets:
            if not is_pentacam_summary(sheet.grid.headers):
                problem = "only Pentacam summary files can be joined, and this is not one"
                raise KeratoError(located(problem, file=sheet.source, remedy="Give one table at a time."))
        self.source = source
        self._sheets = [sheet for sheet in sheets if _has_one_line_an_exam(sheet)]
        self._notes = [
            Note("file_not_read", f"{sheet.source} is a kind of summary file that Kerato does not use.")
            for sheet in sheets
            if sheet not in self._sheets
        ]
        if not self._sheets:
            raise KeratoError(f"{self._notes[0].text} Give the SUMMARY, INDEX, BADisplay, CHAMBER or PACHY file.")
        self.columns = _first_of_each_name([sheet.columns for sheet in self._sheets])

    def resolve(self, name: str) -> str:
        if name == "kmax_d" and not self.find(name):
            raise KeratoError(
                f"{self.source} has no Kmax. Add INDEX-LOAD.CSV or SUMMARY-LOAD.CSV, or name their folder."
            )
        return super().resolve(name)

    def mapping(self) -> dict[str, str]:
        return {header: name for sheet in self._sheets for header, name in sheet.mapping().items()}

    def read_request(self, request: Request) -> Table:
        keys = [key for key in _KEYS if all(key in sheet.names for sheet in self._sheets)]
        several = len(self._sheets) > 1
        orders = {order for sheet in self._sheets for order in sheet.proven_date_orders()} if several else set()
        # One file is still of use with its repeated lines, so only a join insists on the keys.
        joined_on = set(keys) if several else set()
        keyed = Request(
            request.wanted | set(keys), request.required | joined_on, request.unambiguous | joined_on, request.text
        )
        tables = [sheet.read_request(keyed, orders) for sheet in self._sheets]
        table = _stacked(tables, self.source) if several else tables[0]
        table = replace(table, notes=(*self._notes, *table.notes))
        if {"eye", "date", "time"} <= set(table.frame):
            table = _merged(table, keys)
        columns = tuple(column for column in table.columns if column.name in request.wanted)
        return replace(table, frame=table.frame[[column.name for column in columns]], columns=columns)


def _has_one_line_an_exam(sheet: Sheet) -> bool:
    name = compact(sheet.source.replace("\\", "/").rpartition("/")[2])
    return not name.startswith(_OTHER_KINDS) and "surface" not in map(compact, sheet.grid.headers)


def _first_of_each_name(groups: Sequence[Sequence[Column]]) -> tuple[Column, ...]:
    first: dict[str, Column] = {}
    for columns in groups:
        for column in columns:
            first.setdefault(column.name, column)
    return tuple(first.values())


def _stacked(tables: Sequence[Table], source: str) -> Table:
    offsets = [0]
    for table in tables:
        offsets.append(offsets[-1] + max(table.rows, default=1))
    parts = list(zip(offsets, tables, strict=False))

    def renumbered(attribute: str) -> tuple[RowProblem, ...]:
        return tuple(
            replace(problem, row=problem.row + offset, place=table.place(problem.row))
            for offset, table in parts
            for problem in getattr(table, attribute)
        )

    def frames(attribute: str) -> pd.DataFrame:
        shifted = [getattr(table, attribute).rename(index=offset.__add__) for offset, table in parts]
        return pd.concat(shifted)

    return Table(
        source,
        frames("frame"),
        _first_of_each_name([table.columns for table in tables]),
        tuple(row + offset for offset, table in parts for row in table.rows),
        renumbered("problems"),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        renumbered("blanked"),
        tuple((offset, table.source) for offset, table in parts),
        frames("left_out"),
    )


def _merged(table: Table, keys: list[str]) -> Table:
    """The device adds a line each time that an exam is opened, so the last value is its latest calculation."""
    lines = table.frame
    dated = lines[["eye", "date", "time"]].notna().all(axis=1)
    rows = lines.index.to_series()
    exam = rows.groupby([lines[key] for key in keys], dropna=False).transform("first").where(dated, rows)
    if exam.is_unique:
        return table
    by_exam = lines.groupby(exam.rename("row"))
    frame = by_exam.last()
    for name, worst in (("flagged", "max"), ("simulated", "max"), ("quality", "min")):  # "flagged" sorts before "ok"
        if name in frame:
            frame[name] = by_exam[name].agg(worst)
    notes = [Note("lines_merged", f"{len(lines):,} lines were merged into {len(frame):,} exams.")]
    for name in frame.select_dtypes("float").columns.intersection(list(MEASURES)):
        coarse = max(MEASURES[name].decimals - 1, 0)
        # SUMMARY rounds what INDEX gives in full, and a limit such as 0.67 D needs the digit.
        finer = lines[name].mask(lines[name] == lines[name].round(coarse)).groupby(exam).last()
        frame[name] = frame[name].mask((finer - frame[name]).abs() < 0.501 * 10.0**-coarse, finer)
        spread = by_exam[name].max() - by_exam[name].min()
        if len(differing := spread.index[spread > 1.001 * 10.0**-coarse]):
            where = f"{len(differing):,} of the exams, first at {table.place(differing[0])}"
            notes.append(Note("lines_differ", f"The lines of one exam differ in {name} for {where}. The last is used."))
    absorbed = set(rows[exam != rows])
    kept = tuple(row for row in table.rows if row not in absorbed)
    return replace(table, frame=frame, rows=kept, notes=(*table.notes, *notes))
