"""From a table to the eyes that a model takes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kerato.clinical.screening import as_of
from kerato.domain.catalogue import FIELDS
from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError, located
from kerato.domain.table import Table, find_column
from kerato.models.eyes import Eyes
from kerato.models.file import Model
from kerato.readers.tables.records import clinical_rows
from kerato.readers.tables.sheet import OpenTable

# These decide whether an eye may be used at all, so a cell that cannot be read costs its row.
_GUARDS = ("device", "simulated", "surgery", "surgery_date")
_RISK_GUARDS = ("cxl", "cxl_date")
_CONTEXT = (
    "patient",
    "eye",
    "sex",
    "age_years",
    "cdva_decimal",
    "kmax_d",
    "date",
    "diagnosis",
    "keratoconus",
    *_RISK_GUARDS,
)


def read_for_model(sheet: OpenTable, model: Model, text: Sequence[str] = ()) -> Table:
    """Read what the model needs, so that faults in other columns cost nothing. `text` columns stay as written."""
    needed = [term.name for term in model.inputs]
    if model.card.min_cdva_decimal is not None:
        needed.append("cdva_decimal")
    categories = [
        term.name for term in model.inputs if term.levels and term.name not in FIELDS and sheet.find(term.name)
    ]
    sided = any(term.mirrored for term in model.inputs)
    return read_needed(sheet, needed, [*text, *categories], sided=sided, for_risk=model.is_risk)


def read_needed(sheet: OpenTable, names: Sequence[str], text: Sequence[str], *, sided: bool, for_risk: bool) -> Table:
    """Read those of `names` that the table has, what decides who may be used, and what describes the eyes."""
    needed = [*names, *_GUARDS, *(_RISK_GUARDS if for_risk else ()), *(["eye"] if sided else ())]
    if for_risk and sheet.find("cxl_date"):
        needed.append("date")
    use = [name for name in needed if sheet.find(name)]
    return sheet.read(use=use, optional=[name for name in _CONTEXT if name not in use], text=text)


def table_eyes(table: Table, device: str, *, numbers: Sequence[str], texts: Sequence[str], outcome: str = "") -> Eyes:
    """The usable rows. `numbers` and `texts` name the values wanted; those that the table lacks are left out."""
    frame = table.frame.drop(columns=outcome, errors="ignore")
    stated = text_column(frame, "device")
    devices = {each for each in stated if each}
    if devices and device not in devices:
        problem = (
            f"It says {' and '.join(sorted(map(device_label, devices)))}, but the device given is {device} (--device)"
        )
        raise KeratoError(located(problem, file=table.source, column="device", remedy="Correct one of them."))
    values = {}
    for name in (*numbers, *texts):
        if (found := find_column(table.columns, name)) and found in frame:
            values[name] = text_column(frame, found) if name in texts else _number_column(frame[found])
    clinical = clinical_rows(frame)
    if "date" in frame and ("cxl_date" in frame or "surgery_date" in frame):
        days = frame["date"].to_numpy("datetime64[D]").tolist()
        clinical = [as_of(facts, day) for facts, day in zip(clinical, days, strict=True)]
    return Eyes(values, text_column(frame, "eye"), [each or device for each in stated], marked(table), clinical)


def model_eyes(table: Table, model: Model, device: str, outcome: str = "") -> Eyes:
    numbers = [*(term.name for term in model.inputs if not term.levels), "cdva_decimal"]
    texts = [term.name for term in model.inputs if term.levels]
    return table_eyes(table, device, numbers=numbers, texts=texts, outcome=outcome)


def text_column(frame: pd.DataFrame, name: str) -> np.ndarray:
    """Text, with None where a cell is empty or the column is absent."""
    if name not in frame:
        return np.full(len(frame), None)
    column = frame[name]
    if pd.api.types.is_bool_dtype(column):
        column = column.map({True: "yes", False: "no"})
    elif pd.api.types.is_numeric_dtype(column):
        column = column.map("{:.15g}".format, na_action="ignore")
    return np.where(column.notna(), column.astype(str).to_numpy(dtype=object), np.array(None))


def _number_column(column: pd.Series) -> np.ndarray:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def marked(table: Table) -> np.ndarray:
    """Which rows are simulated."""
    frame = table.frame
    return frame["simulated"].fillna(False).to_numpy(bool) if "simulated" in frame else np.zeros(len(frame), bool)
