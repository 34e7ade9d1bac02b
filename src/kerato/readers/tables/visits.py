"""A table of exams as visits."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.device import Device, device_label, parse_device
from kerato.domain.errors import KeratoError, located
from kerato.domain.eye import Eye
from kerato.domain.table import RowProblem, Table, TableOptions
from kerato.domain.visit import Visit
from kerato.readers.tables import OpenTable, Source, open_table
from kerato.readers.tables.labels import FLAGGED
from kerato.readers.tables.records import clinical_rows, measures_of, unclear_diagnoses, values_of

_KEYS = ("patient", "eye", "date")
_PLACING = ("eye", "date", "device")
# Reading one of these as missing could change a verdict, so a bad cell costs its row.
_DECISIVE = ("device", "simulated", "computed", "quality", "flagged", "accepted", "resets_baseline")
_TREATMENTS = ("cxl", "cxl_date", "surgery", "surgery_date")


@dataclass(frozen=True)
class LeftOut:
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
    left_out: list[LeftOut]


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
    sheet = source if isinstance(source, OpenTable) else open_table(source, options)
    decisive = [name for name in (*_DECISIVE, *_TREATMENTS) if name in sheet.names]
    known = [column.name for column in sheet.columns if column.known and not column.name.endswith("_name")]
    return table_visits(sheet.read([*_KEYS, *needed, *decisive], [*known, *extra]), device, strict=strict)


def table_visits(table: Table, device: str | None = None, *, strict: bool = True) -> VisitTable:
    """Visits from a table that is already read. Unless `strict`, rows may name another device than the one given."""
    for key in _KEYS:
        table.resolve(key)
    table = _with_device(table, None if device is None else parse_device(device), strict)
    table = _without_blanks(table, list(_PLACING))
    left_out = []
    if (lost := table.left_out) is not None and len(lost):
        placed = lost[list(_PLACING)].notna().all(axis=1)
        facts = _visits(table, lost.loc[placed, [name for name in lost if name not in MEASURES]])
        remains = dict(zip(lost.index[placed], facts, strict=True))
        texts = map(table.reasons().__getitem__, lost.index)
        left_out = list(map(LeftOut, *(values_of(lost, key) for key in _KEYS), texts, map(remains.get, lost.index)))
    table = replace(table, notes=(*table.notes, *unclear_diagnoses(table.frame)))
    return VisitTable(_visits(table, table.frame), table, left_out)


def _visits(table: Table, frame: pd.DataFrame) -> list[Visit]:
    computed = cache(lambda names: frozenset(names.split() if names else ()))
    flagged = [
        bool(flag) or quality == FLAGGED
        for flag, quality in zip(values_of(frame, "flagged"), values_of(frame, "quality"), strict=True)
    ]
    # In the order of Visit's fields.
    return list(
        map(
            Visit,
            map(table.place, frame.index.tolist()),
            *(values_of(frame, name) for name in (*_KEYS, "device")),
            measures_of(frame),
            map(computed, values_of(frame, "computed")),
            *(values_of(frame, name) for name in ("time", "birth_date", "sex")),
            flagged,
            values_of(frame, "accepted"),
            map(bool, values_of(frame, "resets_baseline")),
            clinical_rows(frame),
            map(bool, values_of(frame, "simulated")),
        )
    )


def _with_device(table: Table, device: Device | None, strict: bool) -> Table:
    stated = table.frame.get("device", pd.Series()).dropna()
    if device is None:
        if "device" not in table.frame or (stated.empty and len(table.frame)):
            problem = "the table does not say which device measured the eyes, and devices differ"
            raise KeratoError(located(problem, file=table.source, remedy="Give --device, or add a device column."))
        return table
    if strict and len(others := stated[stated != device]):
        problem = f"the device is {device_label(others.iloc[0])}, but --device is {device_label(device)}"
        raise KeratoError(located(problem, file=table.place(others.index[0]), remedy="Correct or leave out --device."))

    def filled(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(device=frame["device"].fillna(device) if "device" in frame else device)

    return replace(
        table, frame=filled(table.frame), left_out=None if table.left_out is None else filled(table.left_out)
    )


def _without_blanks(table: Table, names: list[str]) -> Table:
    blank = table.frame[names].isna()
    headers = {column.name: column.header for column in table.columns}
    return table.without(
        RowProblem(row, headers.get(name, ""), "", f"a visit needs its {name}, and this row has none")
        for name in names
        for row in blank.index[blank[name]].tolist()
    )
