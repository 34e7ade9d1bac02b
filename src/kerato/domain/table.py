"""A table after reading: clean typed rows, and an account of everything else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.domain.errors import KeratoError, Note

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableOptions:
    """The user's answers to what a file leaves open."""

    columns: Mapping[str, str] = field(default_factory=dict)  # their header to our name
    mapping_file: Path | None = None
    date_order: str | None = None  # dmy or mdy
    acuity_scale: str | None = None  # decimal or logmar
    sheet: str | None = None


@dataclass(frozen=True)
class Column:
    """How one column was understood."""

    header: str
    name: str  # the catalogue's name, or else the header
    known: bool
    conversion: str = ""


@dataclass(frozen=True)
class RowProblem:
    row: int  # as a spreadsheet numbers it
    column: str
    value: str
    reason: str


@dataclass(frozen=True)
class Table:
    source: str
    frame: "pd.DataFrame"  # the usable rows, indexed by their row number in the file
    columns: tuple[Column, ...]
    rows: tuple[int, ...]  # every data row given, usable or not, in order
    problems: tuple[RowProblem, ...] = ()  # why each row that is not in `frame` was left out
    notes: tuple[Note, ...] = ()

    def resolve(self, name: str) -> str:
        """The frame's column for a header as typed or a catalogue name."""
        for column in self.columns:
            if name.strip().casefold() in (column.header.casefold(), column.name.casefold()):
                return column.name
        raise KeratoError(f"{self.source} has no column '{name}'.")
