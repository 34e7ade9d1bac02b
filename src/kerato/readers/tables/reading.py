"""One pass over a table's cells, which parses each column when it is first asked for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kerato.domain.catalogue import FIELDS, MEASURES, Kind
from kerato.domain.catalogue.headers import ACUITIES
from kerato.domain.catalogue.sides import BOTH, OF_BOTH_EYES
from kerato.domain.errors import KeratoError, located
from kerato.domain.table import RowProblem, TableOptions, given_meaning
from kerato.domain.words import words
from kerato.readers.tables import labels
from kerato.readers.tables.acuities import parse_acuities, scale_of_pair
from kerato.readers.tables.cells import Distinct, Doubt, Parsed
from kerato.readers.tables.dates import DateColumn, parse_times
from kerato.readers.tables.grid import Grid, cell_text
from kerato.readers.tables.layout import Claim, Layout
from kerato.readers.tables.numbers import parse_measure, parse_unknown_numbers

DATES = tuple(name for name, field in FIELDS.items() if field.kind is Kind.DATE)
_SPECTACLE_ACUITIES = ("cdva_decimal", "udva_decimal")
# Columns that are needed to read another: to settle its order or scale, to work it out, or to check it.
_HELPERS = {
    **dict.fromkeys((*DATES, "age_years", "time"), DATES),
    **dict.fromkeys(_SPECTACLE_ACUITIES, _SPECTACLE_ACUITIES),
    **dict.fromkeys(("thinnest_um", "central_um"), ("thinnest_um", "central_um")),
}
_WHOSE = ("patient", "eye", "date")
_ZERO_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Read:
    values: pd.Series
    problems: Sequence[RowProblem] = ()
    remarks: Sequence[str] = ()
    header: str = ""


class Reading:
    def __init__(
        self,
        grid: Grid,
        layout: Layout,
        options: TableOptions,
        names: Collection[str],
        text: Collection[str] = (),
        orders_elsewhere: Collection[str] = (),
    ) -> None:
        self._grid, self._layout, self._options, self._text = grid, layout, options, text
        self._orders_elsewhere = orders_elsewhere
        self._done: dict[str, Read] = {}
        needed = {*names, *(helper for name in names for helper in _HELPERS.get(name, ()))}
        claims = [claim for name in needed for claim in self._claims(name)]
        as_text = [claim.position for claim in claims if self._is_text(claim)]
        self.cells = grid.load(sorted({claim.position for claim in claims}), as_text)
        if grid.faults:  # cells that slid must not put a whole column in doubt
            slid = self.cells.index.isin([fault.row for fault in grid.faults])
            for position in {claim.position for claim in claims if claim.name not in _WHOSE}:
                self.cells[position] = self.cells[position].mask(slid)

    def column(self, name: str) -> Read:
        """Raises KeratoError if the column can be read in two ways."""
        if name not in self._done:
            reads = [self._parse(claim) for claim in self._claims(name)]
            self._done[name] = reads[0] if len(reads) == 1 else self._reconcile(name, reads)
        return self._done[name]

    def times_within_dates(self) -> Read:
        return Read(self._dates[self._layout.claims["date"].position].times().values)

    def problem(self, name: str, row: int, reason: str) -> RowProblem:
        claim = self._layout.claims[name]
        return RowProblem(row, self._place(claim, row)[1], cell_text(self.cells.at[row, claim.position]), reason)

    @cached_property
    def proven_orders(self) -> set[str]:
        return {order for column in self._dates.values() for order in column.proven_orders}

    @cached_property
    def _dates(self) -> dict[int, DateColumn]:
        claims = [claim for name in DATES for claim in self._claims(name)]
        order = self._options.date_order
        return {each.position: DateColumn(self.cells[each.position], each.header, each.name, order) for each in claims}

    def _place(self, claim: Claim, key: int) -> tuple[int, str]:
        return self._grid.place(claim.position, key)

    def _claims(self, name: str) -> list[Claim]:
        return [self._layout.claims[name], *self._layout.rivals.get(name, ())] if name in self._layout.claims else []

    def _is_text(self, claim: Claim) -> bool:
        if claim.name in self._text or claim.name in FIELDS:
            return True
        is_id = words(claim.header)[-1:] == ["id"]
        return not claim.known and (is_id or any(map(_ZERO_PADDED.fullmatch, self._grid.first_cells(claim.position))))

    def _parse(self, claim: Claim) -> Read:
        cells = self.cells[claim.position]
        try:
            self._refuse_eyeless(claim, cells)
            parsed = self._parse_cells(claim, cells)
        except Doubt as doubt:
            key = next((key for key, cell in cells.items() if cell_text(cell) == doubt.example), None)
            row, header = (None, claim.header) if key is None else self._place(claim, key)
            place: dict[str, Any] = {"file": self._grid.source, "row": row, "column": header, "value": doubt.example}
            raise KeratoError(located(doubt.problem, remedy=doubt.remedy, **place)) from None
        faulty = cells.loc[list(parsed.faults)].tolist() if parsed.faults else []
        problems = [
            RowProblem(row, self._place(claim, row)[1], cell_text(cell)[:200], reason)
            for (row, reason), cell in zip(parsed.faults.items(), faulty, strict=True)
        ]
        return Read(parsed.values, problems, [*filter(None, [claim.remark]), *parsed.remarks], claim.header)

    def _refuse_eyeless(self, claim: Claim, cells: pd.Series) -> None:
        shared = self._grid.by_eye and claim.position not in self._grid.by_eye
        if shared and claim.known and claim.name not in OF_BOTH_EYES and (texts := Distinct(cells).texts):
            both = given_meaning(f"{claim.name} {BOTH}", claim.header)
            remedy = f"Make it a column for each eye. If it holds for both, {both}."
            raise Doubt("each row holds two eyes, and this column does not say which it is about", remedy, texts[0])

    def _parse_cells(self, claim: Claim, cells: pd.Series) -> Parsed:
        name, options, mark = claim.name, self._options, self._grid.decimal_mark
        if name == "patient":
            return labels.parse_ids(cells)
        if name in self._text or (not claim.known and self._is_text(claim)):
            return labels.parse_texts(cells)
        if not claim.known:
            return parse_unknown_numbers(cells, mark) or labels.parse_categories(cells)
        if name in ACUITIES:
            return parse_acuities(cells, claim.unit, options.acuity_scale, lambda: self._paired_scale(name))
        if name in MEASURES:
            return parse_measure(cells, MEASURES[name], claim.unit, mark)
        match FIELDS[name].kind:
            case Kind.DATE:
                elsewhere = self.proven_orders or set(self._orders_elsewhere)
                year_last = bool(self._orders_elsewhere) or any(each.shows_year_last for each in self._dates.values())
                return self._dates[claim.position].parse(elsewhere, year_last)
            case Kind.TIME:
                return parse_times(cells)
            case Kind.EYE:
                return labels.parse_eyes(cells, options.eye_codes)
            case Kind.SEX:
                return labels.parse_sexes(cells, options.sex_codes)
            case Kind.DEVICE:
                return labels.parse_devices(cells)
            case Kind.QUALITY:
                return labels.parse_quality(cells, claim.header)
            case Kind.SURGERY:
                return labels.parse_surgery(cells, claim.header)
            case Kind.YES_NO:
                return labels.parse_yes_no(cells, name)
            case Kind.TEXT:
                return labels.parse_texts(cells)

    def _paired_scale(self, name: str) -> str | None:
        pair = [self._layout.claims.get(acuity) for acuity in _SPECTACLE_ACUITIES]
        unscaled = [
            self.cells[claim.position] for claim in pair if name in _SPECTACLE_ACUITIES and claim and not claim.unit
        ]
        return scale_of_pair(*unscaled) if len(unscaled) == 2 else None

    def _reconcile(self, name: str, reads: list[Read]) -> Read:
        """Columns with an equal claim to a name count as one if they agree, as a device's own repeats do."""
        filled = [read for read in reads if read.values.count() or read.problems] or reads[:1]
        steps = [_rounding_step(name, read.values) for read in filled]
        best = filled[steps.index(min(steps))]
        values = best.values
        for other in filled:
            if other is best:
                continue
            both = values.notna() & other.values.notna()
            if name in MEASURES and name not in self._text:
                differs = (values - other.values).abs() > max(steps) * 1.001
            else:
                differs = both & (values.astype(object) != other.values.astype(object).where(both, None))
            if differs.any() or not both.any():
                raise self._clash(name, int(differs.idxmax()) if differs.any() else None)
            values = values.fillna(other.values)
        agreeing = [
            f"{'values from' if read is best else 'agrees with'} '{read.header}'"
            for read in filled
            if read is not reads[0]
        ]
        problems = [problem for read in filled for problem in read.problems]
        return Read(values, problems, [*best.remarks, *agreeing], reads[0].header)

    def _clash(self, name: str, row: int | None) -> KeratoError:
        claims = self._claims(name)
        headers = [claim.header for claim in claims]
        if len(set(headers)) < len(headers):
            headers = [f"{claim.header} #{claim.position + 1}" for claim in claims]
        listed = " and ".join(f"'{header}'" for header in headers)
        choice = f"{headers[0]}={name}" if claims[0].known else f"{headers[-1]}=ignore"
        problem = f"columns {listed} each read as {name}, and they differ"
        remedy = f'Choose one by giving it the meaning (--column "{choice}").'
        row = row and self._place(claims[0], row)[0]
        return KeratoError(located(problem, file=self._grid.source, row=row, remedy=remedy))


def _rounding_step(name: str, values: pd.Series) -> float:
    """The last digit that a column of measures was written to, within one digit of how we show it."""
    if name not in MEASURES or values.dtype.kind != "f":
        return 0.0
    decimals = MEASURES[name].decimals
    known = values.dropna().to_numpy()
    coarse = decimals > 0 and np.allclose(known, known.round(decimals - 1), rtol=0, atol=1e-9)
    return 10.0 ** -(decimals - coarse)
