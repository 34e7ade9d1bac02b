"""A table's columns as the plain values of visits and clinical records."""

from dataclasses import fields
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import Note
from kerato.domain.eye import Eye, Sex
from kerato.domain.table import Table
from kerato.domain.visit import CXL, NO_SURGERY, OTHER_SURGERY, Clinical
from kerato.readers.tables.labels import names_keratoconus

CLINICAL_COLUMNS = (*(field.name for field in fields(Clinical)), "diagnosis")
_UNDATED = {"cxl_date": ("cxl", True), "surgery_date": ("surgery", OTHER_SURGERY)}


def values_of(frame: pd.DataFrame, name: str) -> list[Any]:
    """Python's own dates, times and enums, with None for what is missing or for a column that is absent."""
    if name not in frame:
        return [None] * len(frame)
    codes, uniques = pd.factorize(frame[name])
    if uniques.dtype.kind == "M":
        plain = list(uniques.date)
    elif uniques.dtype.kind == "m":
        plain = list((pd.Timestamp(0) + uniques).time)
    else:
        plain = list(map({"eye": Eye, "sex": Sex}[name], uniques)) if name in ("eye", "sex") else uniques.tolist()
    return np.array([*plain, None], dtype=object)[codes].tolist()


def measures_of(frame: pd.DataFrame) -> list[dict[str, float]]:
    names = [name for name in frame if name in MEASURES]
    # Devices round, so rows can share their numbers, which saves a quarter of the memory.
    rows = zip(*(values_of(frame, name) for name in names), strict=True) if names else [()] * len(frame)
    measures = list(map(dict, map(zip, repeat(names), rows)))
    for row, column in zip(*(index.tolist() for index in np.nonzero(frame[names].isna().to_numpy())), strict=True):
        del measures[row][names[column]]
    return measures


def clinical_rows(frame: pd.DataFrame) -> list[Clinical]:
    """Equal rows share one object."""

    @cache
    def clinical(*values: Any) -> Clinical:
        facts = dict(zip(CLINICAL_COLUMNS, values, strict=True))
        diagnosis = facts.pop("diagnosis")
        if facts["keratoconus"] is None and diagnosis:
            facts["keratoconus"] = names_keratoconus(diagnosis)
        if facts["surgery"] == CXL:
            facts |= {"cxl": True, "cxl_date": facts["cxl_date"] or facts["surgery_date"]}
        if facts["surgery"] in (CXL, NO_SURGERY):
            facts |= {"surgery": None, "surgery_date": None}
        elif facts["surgery_date"] and not facts["surgery"]:
            # Beside a bare "CXL: yes", the only operation that the row names is the cross-linking.
            dates_the_cxl = facts["cxl"] and not facts["cxl_date"]
            facts |= (
                {"cxl_date": facts["surgery_date"], "surgery_date": None}
                if dates_the_cxl
                else {"surgery": OTHER_SURGERY}
            )
        return Clinical(**facts)

    return list(map(clinical, *(values_of(frame, name) for name in CLINICAL_COLUMNS)))


def with_undated_treatments(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """A treatment whose date cannot be read was still done. `frame` is some of the table's rows."""
    for column in table.columns:
        if column.name in _UNDATED:
            name, done = _UNDATED[column.name]
            rows = [problem.row for problem in (*table.problems, *table.blanked) if problem.column in column.headers]
            stated = frame.get(name, pd.Series(None, frame.index, dtype=object))
            frame = frame.assign(**{name: stated.mask(stated.isna() & frame.index.isin(rows), done)})
    return frame


def unclear_diagnoses(frame: pd.DataFrame) -> tuple[Note, ...]:
    written = frame["diagnosis"].dropna().unique() if "diagnosis" in frame and "keratoconus" not in frame else ()
    unclear = ", ".join(f"'{text}'" for text in [text for text in written if names_keratoconus(text) is None][:5])
    text = f"These count as neither keratoconus nor healthy: {unclear}. Add a yes/no column, `keratoconus`."
    return (Note("diagnosis_unclear", text),) if unclear else ()
