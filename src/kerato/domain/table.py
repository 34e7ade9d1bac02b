"""A table after reading: clean typed rows, and an account of everything else."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.domain.acuity import SCALES
from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.catalogue.headers import recognise
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.words import compact, words

if TYPE_CHECKING:
    import pandas as pd

DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = ("point", "comma")
_SIDES = frozenset({"od", "os", "re", "le", "right", "left"})


@dataclass(frozen=True)
class TableOptions:
    """The user's answers to what a file leaves open."""

    columns: Mapping[str, str] = field(default_factory=dict)  # their header to our name
    mapping_file: Path | None = None
    date_order: str | None = None  # dmy or mdy
    acuity_scale: str | None = None  # decimal or logmar
    sheet: str | None = None
    eye_codes: Sequence[str] | None = None  # right, then left
    sex_codes: Sequence[str] | None = None  # male, then female
    decimal_mark: str | None = None  # point or comma

    def __post_init__(self) -> None:
        for name, choices in (("date_order", DATE_ORDERS), ("acuity_scale", SCALES), ("decimal_mark", DECIMAL_MARKS)):
            if (given := getattr(self, name)) is not None:
                if given.casefold() not in choices:
                    raise KeratoError(f"--{name.replace('_', '-')} is '{given}'. Give {' or '.join(choices)}.")
                object.__setattr__(self, name, given.casefold())
        for codes, form in ((self.eye_codes, "--eye-codes RIGHT,LEFT"), (self.sex_codes, "--sex-codes MALE,FEMALE")):
            if codes is not None and not len(codes) == len({str(code).strip().casefold() for code in codes}) == 2:
                raise KeratoError(f"Give two different codes, as in {form}.")


@dataclass(frozen=True)
class Column:
    """How one column was understood."""

    header: str
    name: str  # the catalogue's name, or else the header
    known: bool
    conversion: str = ""

    @property
    def meaning(self) -> str:
        entry = (MEASURES.get(self.name) or FIELDS.get(self.name)) if self.known else None
        label = entry.label if entry else "Not in the catalogue"
        return f"{label}; {self.conversion}" if self.conversion else label


@dataclass(frozen=True)
class RowProblem:
    row: int  # as a spreadsheet numbers it; joined files are numbered on from each other
    column: str  # empty when the whole row is at fault
    value: str
    reason: str
    place: str = ""  # the file and its own row number, where several files were joined

    @property
    def text(self) -> str:
        return located(
            self.reason,
            file=self.place or None,
            row=None if self.place else self.row,
            column=self.column or None,
            value=self.value or None,
        )


@dataclass(frozen=True)
class TableAccount:
    """All that there is to say of a reading, without the data."""

    source: str
    rows_given: int
    rows_used: int
    columns: tuple[Column, ...]
    problems: tuple[RowProblem, ...]
    blanked: tuple[RowProblem, ...]
    notes: tuple[Note, ...]

    @property
    def summary(self) -> str:
        left_out = self.rows_given - self.rows_used
        rows = "row" if self.rows_given == 1 else "rows"
        return f"{self.source}: {self.rows_given:,} {rows}, {self.rows_used:,} usable, {left_out:,} left out."


@dataclass(frozen=True)
class Table:
    source: str
    frame: "pd.DataFrame"  # the usable rows, indexed by their row number in the file
    columns: tuple[Column, ...]  # those of `frame`
    rows: tuple[int, ...]  # every data row given, usable or not, in order
    problems: tuple[RowProblem, ...] = ()  # why each row that is not in `frame` was left out
    notes: tuple[Note, ...] = ()
    blanked: tuple[RowProblem, ...] = ()  # bad cells of optional columns, read as missing
    parts: tuple[tuple[int, str], ...] = ()  # for joined files: what is added to each one's row numbers, and its name
    left_out: "pd.DataFrame | None" = None  # what could be read of the other rows

    @property
    def account(self) -> TableAccount:
        return TableAccount(
            self.source, len(self.rows), len(self.frame), self.columns, self.problems, self.blanked, self.notes
        )

    def resolve(self, name: str) -> str:
        """The frame's column for a header as typed or a catalogue name."""
        return resolve_column(self.columns, name, self.source)

    def reasons(self) -> dict[int, str]:
        """Why each row that is not in `frame` was left out."""
        texts: dict[int, list[str]] = {}
        for problem in self.problems:
            texts.setdefault(problem.row, []).append(problem.text)
        return {row: " ".join(parts) for row, parts in texts.items()}

    def without(self, problems: Iterable[RowProblem]) -> "Table":
        """The table with further rows left out, for these reasons."""
        import pandas as pd

        added = [replace(problem, place=self.place(problem.row) if self.parts else "") for problem in problems]
        if not added:
            return self
        lost = self.frame.index.isin([problem.row for problem in added])
        return replace(
            self,
            frame=self.frame[~lost],
            left_out=pd.concat([self.left_out, self.frame[lost]]).sort_index(),
            problems=tuple(sorted((*self.problems, *added), key=lambda problem: problem.row)),
        )

    def place(self, row: int) -> str:
        for offset, name in reversed(self.parts):
            if row > offset:
                return f"{name}, row {row - offset}"
        return f"{self.source}, row {row}"


def find_column(columns: Sequence[Column], name: str) -> str | None:
    """Look for our name, then the header as it stands, then either spelled loosely, then any synonym."""
    names = [column.name for column in columns]
    if name in names:
        return name
    for spelling in (str.strip, compact):
        wanted = spelling(name)
        for column in columns:
            if wanted and wanted in (spelling(column.header), spelling(column.name)):
                return column.name
    match = recognise(name)
    return match.name if match and not match.weak and match.name in names else None


def _side_by_side(headers: Sequence[str], name: str) -> str | None:
    """A header such as 'Kmax OD' or 'Date 2', of a table that has a patient a row."""
    for header in headers:
        parts = words(header)
        if name == "eye" and _SIDES.intersection(parts):
            return header
        if len(parts) > 1 and (parts[-1].isdigit() or parts[-1] in _SIDES):
            match = recognise(" ".join(parts[:-1]))
            if match and match.name == name:
                return header
    return None


def resolve_column(columns: Sequence[Column], name: str, source: str) -> str:
    if found := find_column(columns, name):
        return found
    headers = [column.header for column in columns if column.header]
    if repeated := _side_by_side(headers, name):
        remedy = f"It has '{repeated}'. Give each eye and each visit a row of its own, or give --column HEADER={name}."
    elif name in MEASURES or name in FIELDS:
        remedy = f"If it has another header, give --column HEADER={name}."
    elif close := difflib.get_close_matches(name, headers, n=1):
        remedy = f"Did you mean '{close[0]}'?"
    else:
        remedy = f"Its columns are {', '.join(headers[:30])}{' and more' if len(headers) > 30 else ''}."
    raise KeratoError(f"{source} has no column '{name}'. {remedy}")
