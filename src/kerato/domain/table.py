"""A table after reading: clean typed rows, and an account of everything else."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerato.domain.acuity import SCALES
from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.catalogue.headers import recognise
from kerato.domain.catalogue.sides import split_side
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.eye import Eye
from kerato.domain.phrases import counted, some
from kerato.domain.words import compact, words

if TYPE_CHECKING:
    import pandas as pd

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class TableOptions:
    """The user's answers to what a file leaves open."""

    columns: Mapping[str, str] = field(default_factory=dict)  # their header to our name
    mapping_file: Path | None = None
    date_order: str | None = None  # dmy, mdy or ymd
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
        for codes, form in ((self.eye_codes, "eye-codes RIGHT,LEFT"), (self.sex_codes, "sex-codes MALE,FEMALE")):
            if codes is not None and not len(codes) == len({str(code).strip().casefold() for code in codes}) == 2:
                raise KeratoError(f"Give two different {form[:3]} codes, with a comma between them (--{form}).")


@dataclass(frozen=True)
class Column:
    """How one column was understood."""

    header: str
    name: str  # the catalogue's name, or else the header
    known: bool
    conversion: str = ""
    by_eye: tuple[str, ...] = ()  # where each eye has a column: the right's header and the left's, or ""

    @property
    def headers(self) -> tuple[str, ...]:
        """As they stand in the file."""
        return self.by_eye or (self.header,)

    @property
    def meaning(self) -> str:
        entry = (MEASURES.get(self.name) or FIELDS.get(self.name)) if self.known else None
        label = entry.label if entry else "Not in the catalogue"
        return f"{label}; {self.conversion}" if self.conversion else label


@dataclass(frozen=True)
class RowProblem:
    row: int  # as `Table.frame` is indexed; in a TableAccount, the row's number
    column: str  # empty when the whole row is at fault
    value: str
    reason: str
    place: str = ""  # as the file itself numbers the row, where `row` does not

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
    two_eyes_a_row: bool = False  # if so, the counts are of eyes

    def row_of(self, key: Any) -> Any:
        return row_of(key, self.two_eyes_a_row)

    @property
    def summary(self) -> str:
        given = counted(self.rows_given, "eye" if self.two_eyes_a_row else "row")
        return f"{self.source}: {given}, {self.rows_used:,} usable, {self.rows_given - self.rows_used:,} left out."

    def remarks(self, most: int | None = None) -> list[str]:
        """The first faults of each kind, then the notes."""
        lines = []
        for title, problems in (("Left out", self.problems), ("Read as missing", self.blanked)):
            lines += [f"{title}: {problem.text}" for problem in problems[:most]]
            if most is not None and len(problems) > most:
                lines.append(f"{title}: {len(problems) - most:,} more. `kerato columns` lists them all.")
        return [*lines, *(note.text for note in self.notes)]


@dataclass(frozen=True)
class Table:
    """Rows go by their number in a spreadsheet. Joined files are numbered on from each other.

    With `two_eyes_a_row`, the right eye of row 5 is 10 and the left is 11: show `row_of` or `place`.
    """

    source: str
    frame: "pd.DataFrame"  # the usable rows
    columns: tuple[Column, ...]  # those of `frame`
    rows: tuple[int, ...]  # every data row given, usable or not, in order
    problems: tuple[RowProblem, ...] = ()  # why each row that is not in `frame` was left out
    notes: tuple[Note, ...] = ()
    blanked: tuple[RowProblem, ...] = ()  # bad cells of optional columns, read as missing
    parts: tuple[tuple[int, str], ...] = ()  # for joined files: what is added to each one's row numbers, and its name
    left_out: "pd.DataFrame | None" = None  # what could be read of the other rows
    two_eyes_a_row: bool = False

    @property
    def account(self) -> TableAccount:
        problems, blanked = (
            tuple(dict.fromkeys(replace(each, row=self.row_of(each.row)) for each in found))
            if self.two_eyes_a_row
            else found
            for found in (self.problems, self.blanked)
        )
        counts = len(self.rows), len(self.frame)
        return TableAccount(self.source, *counts, self.columns, problems, blanked, self.notes, self.two_eyes_a_row)

    def row_of(self, key: Any) -> Any:
        return row_of(key, self.two_eyes_a_row)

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

        renumbered = self.parts or self.two_eyes_a_row
        added = [replace(problem, place=self.place(problem.row) if renumbered else "") for problem in problems]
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
        if self.two_eyes_a_row:
            return f"{self.source}, row {self.row_of(row)} ({Eye.OS if row % 2 else Eye.OD})"
        return f"{self.source}, row {row}"


def row_of(key: Any, two_eyes_a_row: bool) -> Any:
    """The file's own row for an index of `Table.frame`, or for an array of them."""
    return key // 2 if two_eyes_a_row else key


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
    """A header such as 'Date 2' or 'Kmax OD', of a table that has several visits a row, or only one of the eyes."""
    for header in headers:
        sided = split_side(header)
        parts = words(sided.stem if sided else header)
        numbered = len(parts) > 1 and parts[-1].isdigit()
        match = recognise(" ".join(parts[:-1])) if numbered else sided and recognise(sided.stem)
        if match and (match.name == name or (sided and name == "eye")):
            return header
    return None


def given_meaning(name: str, header: str | None = None) -> str:
    """The remedy for a column that is misunderstood."""
    pair = f'"{header}={name}"' if header else f"HEADER={name}"
    return f"give that column the meaning {name} (--column {pair})"


def resolve_column(columns: Sequence[Column], name: str, source: str) -> str:
    if found := find_column(columns, name):
        return found
    headers = [column.header for column in columns if column.header]
    if repeated := _side_by_side(headers, name):
        remedy = f"It has '{repeated}'. Give each eye and each visit a row of its own, or {given_meaning(name)}."
    elif joined := next((column for column in columns if name in column.by_eye), None):
        remedy = f"Each eye is read by itself, so give '{joined.header}'."
    elif name in MEASURES or name in FIELDS:
        remedy = f"If it has another header, {given_meaning(name)}."
    elif close := difflib.get_close_matches(name, headers, n=1):
        remedy = f"Did you mean '{close[0]}'?"
    else:
        remedy = f"Its columns are {some(headers, 30)}."
    raise KeratoError(f"{source} has no column '{name}'. {remedy}")
