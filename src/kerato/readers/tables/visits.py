"""A table of exams as visits."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from kerato.domain.bulk import from_columns, in_bulk
from kerato.domain.catalogue import MEASURES, TRUTH_PREFIX
from kerato.domain.device import Device, device_label, parse_device
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.eye import Eye
from kerato.domain.phrases import some
from kerato.domain.table import RowProblem, Table, TableOptions, resolve_column
from kerato.domain.visit import Visit
from kerato.readers.tables import OpenTable, Source, open_table
from kerato.readers.tables.labels import FLAGGED, changed_by_excel
from kerato.readers.tables.records import (
    clinical_rows,
    measures_of,
    unclear_diagnoses,
    values_of,
    with_undated_treatments,
)
from kerato.readers.tables.sheet import Sheet

_KEYS = ("patient", "eye", "date")
_PLACING = ("eye", "date", "device")
# Reading one of these as missing could change a verdict, so a bad cell costs its row.
_DECISIVE = ("device", "simulated", "computed", "quality", "flagged", "accepted", "resets_baseline")
_LISTED_COLUMNS = 10
_TREATMENTS = ("cxl", "cxl_date", "surgery", "surgery_date")


@dataclass(frozen=True)
class UnreadRow:
    """A row that gave no visit, with as much as could be read of whose it was."""

    patient: str | None
    eye: Eye | None
    date: datetime.date | None
    text: str
    visit: Visit | None  # without measures; the row may be the only one to record a treatment


@dataclass(frozen=True)
class VisitTable:
    visits: list[Visit]  # one for each row of `table.frame`, in its order
    table: Table
    left_out: list[UnreadRow]


@in_bulk()
def read_visits(
    source: Source | OpenTable,
    options: TableOptions | None = None,
    device: str | None = None,
    needed: Iterable[str] = ("kmax_d",),
    extra: Iterable[str] = (),
    *,
    strict: bool = True,
) -> VisitTable:
    """A bad value in a `needed` column costs its row. Other known columns, and the `extra` ones, are optional."""
    table = read_for_visits(source if isinstance(source, OpenTable) else open_table(source, options), needed, extra)
    return table_visits(table, device, strict=strict)


def read_for_visits(sheet: OpenTable, needed: Iterable[str] = ("kmax_d",), extra: Iterable[str] = ()) -> Table:
    decisive = [name for name in (*_DECISIVE, *_TREATMENTS) if name in sheet.names]
    known = [column.name for column in sheet.columns if column.known and not column.name.endswith("_name")]
    table = sheet.read([*_KEYS, *needed, *decisive], [*known, *extra])
    return replace(table, notes=(*table.notes, *_passed_over(sheet, table)))


def table_visits(table: Table, device: str | None = None, *, strict: bool = True) -> VisitTable:
    """Visits from a table that is already read. Unless `strict`, rows may name another device than the one given."""
    for key in _KEYS:  # a column that keeps the header "Date", but is the user's own, will not do
        resolve_column([column for column in table.columns if column.known], key, table.source)
    table = _with_device(table, None if device is None else parse_device(device), strict)
    table = table.without(_unplaced(table))
    left_out = []
    if (lost := table.left_out) is not None and len(lost):
        placed = lost[list(_PLACING)].notna().all(axis=1)
        unmeasured = lost.loc[placed, [name for name in lost if name not in MEASURES]]
        facts = _visits(table, with_undated_treatments(unmeasured, table))
        remains = dict(zip(lost.index[placed], facts, strict=True))
        texts = map(table.reasons().__getitem__, lost.index)
        left_out = list(map(UnreadRow, *(values_of(lost, key) for key in _KEYS), texts, map(remains.get, lost.index)))
    table = replace(table, notes=(*table.notes, *_without_id(table), *unclear_diagnoses(table.frame)))
    return VisitTable(_visits(table, table.frame), table, left_out)


def _visits(table: Table, frame: pd.DataFrame) -> list[Visit]:
    computed = cache(lambda names: frozenset(names.split() if names else ()))
    flagged = [
        bool(flag) or quality == FLAGGED
        for flag, quality in zip(values_of(frame, "flagged"), values_of(frame, "quality"), strict=True)
    ]
    as_read = (*_KEYS, "device", "time", "birth_date", "sex", "accepted")
    return from_columns(
        Visit,
        len(frame),
        source=map(table.place, frame.index.tolist()),
        measures=measures_of(frame),
        computed=map(computed, values_of(frame, "computed")),
        flagged=flagged,
        unsure_fit=[False] * len(frame),
        clinical=clinical_rows(frame),
        **{name: values_of(frame, name) for name in as_read},
        **{name: map(bool, values_of(frame, name)) for name in ("resets_baseline", "simulated")},
    )


def _with_device(table: Table, device: Device | None, strict: bool) -> Table:
    stated = table.frame.get("device", pd.Series()).dropna()
    if device is None:
        if "device" not in table.frame or (stated.empty and len(table.frame)):
            problem = "the table does not say which device measured the eyes, and devices differ"
            remedy = "Name the device (--device), or add a device column."
            raise KeratoError(located(problem, file=table.source, remedy=remedy))
        return table
    if strict and len(others := stated[stated != device]):
        problem = f"the device is {device_label(others.iloc[0])}, but {device_label(device)} is named (--device)"
        raise KeratoError(located(problem, file=table.place(others.index[0]), remedy="Correct one, or name none."))

    def filled(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(device=frame["device"].fillna(device) if "device" in frame else device)

    return replace(
        table, frame=filled(table.frame), left_out=None if table.left_out is None else filled(table.left_out)
    )


def _unplaced(table: Table) -> Iterator[RowProblem]:
    """Rows of which it is not known whose eye they show, or when or on what."""
    frame, headers = table.frame, {column.name: column.header for column in table.columns}
    for name in _PLACING:
        for row in frame.index[frame[name].isna()].tolist():
            yield RowProblem(row, headers.get(name, ""), "", f"a visit needs its {name}, and this row has none")
    ids = frame["patient"]
    reason = "Excel has rounded this id, so it may be several patients'. Format the column as text and enter it again"
    for row, patient in ids[ids.isin(changed_by_excel(ids.dropna().unique().tolist()))].items():
        yield RowProblem(row, headers["patient"], patient, reason)


def _without_id(table: Table) -> Iterator[Note]:
    if len(rows := table.frame.index[table.frame["patient"].isna()]):
        text = f"Rows with no patient id join no series: {len(rows):,}, first {table.place(rows[0])}."
        yield Note("rows_without_id", f"{text} If an id stands only in a patient's first row, fill it down.")


def _passed_over(sheet: OpenTable, table: Table) -> Iterator[Note]:
    """One of them may hold a treatment or a scan's quality under a header that we do not know."""
    unread = [column.header for column in sheet.columns if not column.known and column.name not in table.frame]
    headers = [f"'{header}'" for header in unread if header and not header.startswith(TRUTH_PREFIX)]
    if headers and isinstance(sheet, Sheet):
        text = f"Not used: {some(headers, _LISTED_COLUMNS)}. You can give each a meaning (--column)."
        yield Note("columns_not_used", text)
