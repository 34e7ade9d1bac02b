"""A table whose headers are understood and whose cells are not yet read."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.dates import YEAR_DAYS
from kerato.domain.device import PENTACAM
from kerato.domain.errors import KeratoError, Note
from kerato.domain.ids import one_spelling, twin_ids
from kerato.domain.phrases import some
from kerato.domain.table import Column, RowProblem, Table, TableOptions, find_column, resolve_column, row_of
from kerato.readers.tables.dates import has_time
from kerato.readers.tables.grid import Grid
from kerato.readers.tables.labels import changed_by_excel
from kerato.readers.tables.layout import Claim, is_pentacam_summary, lay_out, targets_of
from kerato.readers.tables.reading import DATES, Read, Reading
from kerato.readers.tables.two_eyes import unfold

# The two may come from different instruments, which differ by about this much.
THINNEST_ABOVE_CENTRAL_UM = 20
_PERSON = ("birth_date", "sex")
_YEAR = pd.Timedelta(days=YEAR_DAYS)


@dataclass(frozen=True)
class Request:
    """Columns by our names. The other sets are parts of `wanted`."""

    wanted: set[str]
    required: set[str]
    unambiguous: set[str]
    text: set[str]


class OpenTable(ABC):
    source: str
    columns: tuple[Column, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name in MEASURES)

    def find(self, name: str) -> str | None:
        return find_column(self.columns, name)

    def resolve(self, name: str) -> str:
        return resolve_column(self.columns, name, self.source)

    def read(
        self,
        use: Iterable[str] | None = None,
        optional: Iterable[str] = (),
        text: Iterable[str] = (),
        *,
        unambiguous: Iterable[str] | None = None,
    ) -> Table:
        """Read the columns named, by header or by our name. No other column can refuse the file or cost a row.

        A bad cell in a column of `use` leaves its row out; in one of `optional` it is read as missing. Columns of
        `text` are kept as written. With no `use`, every known column is used and the others are optional.

        A column that can be read in two ways is refused if it is in `unambiguous`, which by default is `use`.
        Any other is skipped with a note.
        """
        as_text = set(map(self.resolve, text))
        extra = {found for name in optional if (found := self.find(name))}
        if use is None:
            required = as_text | {column.name for column in self.columns if column.known} - extra
            extra = set(self.names)
        else:
            required = as_text | set(map(self.resolve, use))
        certain = required if unambiguous is None else set(map(self.resolve, unambiguous))
        return self.read_request(Request(required | extra, required, certain, as_text))

    @abstractmethod
    def read_request(self, request: Request) -> Table: ...

    @abstractmethod
    def mapping(self) -> dict[str, str]:
        """Header to meaning, for every column whose meaning is settled."""


class Sheet(OpenTable):
    def __init__(self, grid: Grid, options: TableOptions, saved: Mapping[str, str]) -> None:
        grid, targets = unfold(grid, targets_of(grid.headers, options.columns, saved))
        self.source, self.grid, self._options = grid.source, grid, options
        self._layout = lay_out(grid, targets)
        claims = self._layout.claims
        self._derived = {}
        if "date" in claims and "birth_date" in claims:
            self._derived["age_years"] = "from the dates of birth and exam"
        if "date" in claims and any(map(has_time, grid.first_cells(claims["date"].position))):
            self._derived["time"] = "from the date column"
        if is_pentacam_summary(grid.headers):
            self._derived["device"] = "a Pentacam summary file"
        self._derived = {name: origin for name, origin in self._derived.items() if name not in claims}
        self.columns = (
            *map(self._column, claims.values()),
            *(Column("", name, True, origin) for name, origin in self._derived.items()),
        )

    def _column(self, claim: Claim) -> Column:
        if self.grid.by_eye and claim.name == "eye":
            return Column("", claim.name, True, "from the headers")
        return Column(claim.header, claim.name, claim.known, claim.remark, self.grid.by_eye.get(claim.position, ()))

    def proven_date_orders(self) -> set[str]:
        return Reading(self.grid, self._layout, self._options, DATES).proven_orders

    def mapping(self) -> dict[str, str]:
        return self._layout.mapping(self.grid)

    def read_request(self, request: Request, orders_elsewhere: Collection[str] = ()) -> Table:
        required, text = request.required, request.text
        wanted = [column for column in self.columns if column.name in request.wanted]
        names = [column.name for column in wanted]
        reading = Reading(self.grid, self._layout, self._options, names, text, orders_elsewhere)
        notes = [*self.grid.notes, *self._layout.notes, *_two_eyes_note(wanted, self.grid)]
        problems = list(self.grid.faults)
        blanked: list[RowProblem] = []
        misfits = {fault.row for fault in self.grid.faults}
        values, columns = {}, []
        for column in wanted:
            try:
                read = (
                    self._derive(column.name, reading) if column.name in self._derived else reading.column(column.name)
                )
            except KeratoError as doubt:
                if column.name in request.unambiguous:
                    raise
                notes.append(Note("column_not_read", f"{column.name} is not read. {doubt}"))
                continue
            values[column.name] = read.values
            remarks = self._derived.get(column.name) or "; ".join(read.remarks) or column.conversion
            columns.append(replace(column, conversion=remarks))
            (problems if column.name in required else blanked).extend(
                problem for problem in read.problems if problem.row not in misfits
            )
        for pair, found in _contradictions(reading, set(self._layout.claims) - text, set(values)):
            (problems if required.intersection(pair) else blanked).extend(found)
            for name in set(pair) & set(values) - required:
                values[name] = values[name].mask(values[name].index.isin([problem.row for problem in found]))

        frame = pd.DataFrame(values, index=reading.cells.index.rename("row"), copy=False)
        bad = frame.index.isin([problem.row for problem in problems])
        lost = set(frame.index[bad])
        if "patient" in frame:
            notes += self._settle_ids(frame)
        return Table(
            self.source,
            frame[~bad] if lost else frame,
            tuple(columns),
            tuple(frame.index.tolist()),
            self._in_order(problems),
            tuple(dict.fromkeys(notes)),
            self._in_order([problem for problem in blanked if problem.row not in lost]),
            left_out=frame[bad],
            two_eyes_a_row=bool(self.grid.by_eye),
        )

    def _settle_ids(self, frame: pd.DataFrame) -> Iterator[Note]:
        """Two spellings would split a patient's series, and put fellow eyes in different folds."""
        ids = [patient for patient in set(np.asarray(frame["patient"]).tolist()) if isinstance(patient, str)]
        if changed := changed_by_excel(ids):
            text = f"Excel probably turned the id '{min(changed)}' into a number, which can join different patients."
            yield Note("id_changed_by_excel", f"{text} Check it against the source.")
        if twins := sorted(twin_ids(ids)):
            reading, facts = Reading(self.grid, self._layout, self._options, _PERSON), []
            for name in set(_PERSON).intersection(self._layout.claims):
                with suppress(KeratoError):  # an ambiguous column tells nobody apart
                    stated = reading.column(name).values
                    facts.append(stated.astype(object).where(stated.notna(), None))
            spelling, notes = one_spelling(twins, zip(frame["patient"], *facts, strict=True))
            frame["patient"] = frame["patient"].map(lambda patient: spelling.get(patient, patient))
            yield from notes

    def _in_order(self, problems: Sequence[RowProblem]) -> tuple[RowProblem, ...]:
        if self.grid.by_eye:
            problems = [replace(problem, place=f"row {row_of(problem.row, True)}") for problem in problems]
        return tuple(sorted(dict.fromkeys(problems), key=lambda problem: problem.row))

    def _derive(self, name: str, reading: Reading) -> Read:
        if name == "time":
            return reading.times_within_dates()
        if name == "device":
            return Read(pd.Series(PENTACAM, index=reading.cells.index, dtype="str"))
        exam, birth = reading.column("date"), reading.column("birth_date")
        age = (exam.values - birth.values) / _YEAR
        impossible = (age < 0) | (age > MEASURES[name].high)
        unborn = [reading.problem("birth_date", row, _BORN_LATER) for row in age.index[impossible].tolist()]
        return Read(age.mask(impossible), [*exam.problems, *birth.problems, *unborn])


_BORN_LATER = "this date of birth gives an impossible age at the exam"


def _contradictions(
    reading: Reading, present: set[str], read: set[str]
) -> Iterator[tuple[tuple[str, ...], list[RowProblem]]]:
    """Values that are possible alone but not together, with the columns in doubt."""
    thickness = ("thinnest_um", "central_um")
    if present.issuperset(thickness) and read.intersection(thickness):
        with suppress(KeratoError):  # an ambiguous column checks nothing
            thinnest, central = (reading.column(name).values for name in thickness)
            above = central[thinnest > central + THINNEST_ABOVE_CENTRAL_UM]
            reason = "the thinnest point cannot be thicker than the centre, which is {:g} µm"
            yield thickness, [reading.problem("thinnest_um", row, reason.format(um)) for row, um in above.items()]
    if {"date", "birth_date"} <= present & read:
        exam, birth = reading.column("date").values, reading.column("birth_date").values
        yield (
            ("birth_date",),
            [reading.problem("birth_date", row, _BORN_LATER) for row in birth.index[birth > exam].tolist()],
        )


def _two_eyes_note(columns: Sequence[Column], grid: Grid) -> Iterator[Note]:
    if grid.by_eye:
        text = "Each row is read as a right eye and a left. An eye whose own cells are all empty is passed over."
        shared = [f"'{each.header}'" for each in columns if not each.by_eye and not each.known]
        yield Note("two_eyes_a_row", f"{text} Both eyes share {some(shared, 10)}." if shared else text)
