"""What the parsers of columns share. Each different value is parsed once, however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kerato.domain.errors import KeratoError
from kerato.readers.tables.grid import cell_text

# In a column of labels, "none" and "unknown" are labels.
EMPTY_MARKS = frozenset(
    ["", "-", "--", "---", "–", "—", ".", "?", "??", "\\n", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "<na>"]
) | {"#n/a", "#na", "#nv", "#n/d", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "(blank)", "(null)"}
MISSING_MARKS = (
    EMPTY_MARKS
    | {"none", "nil", "missing", "unknown", "unk", "nd", "n/d", "n.d.", "nr", "n/r", "nk", "k.a.", "/", "*", "..."}
    | {"not available", "not done", "not measured", "not recorded", "not known", "not applicable", "no data"}
)


class Doubt(KeratoError):
    """A column that can be read in two ways."""

    def __init__(self, problem: str, remedy: str, example: object = None) -> None:
        super().__init__(problem)
        self.problem, self.remedy, self.example = problem, remedy, example


@dataclass
class Parsed:
    values: pd.Series
    faults: dict[int, str] = field(default_factory=dict)  # row to reason; its value is missing
    remarks: list[str] = field(default_factory=list)  # what was converted, and on what evidence


class Distinct:
    """The different values in a column, leaving aside the marks for a missing one."""

    def __init__(self, cells: pd.Series, missing: frozenset[str] = MISSING_MARKS) -> None:
        self._rows = cells.index
        codes, uniques = pd.factorize(cells)
        found = uniques.tolist()
        texts = list(map(cell_text, found))
        kept = [index for index, text in enumerate(texts) if text.casefold() not in missing]
        self.cells: list[Any] = [found[index] for index in kept]
        self.texts: list[str] = [texts[index] for index in kept]
        renumbered = np.full(len(found) + 1, -1)
        renumbered[kept] = range(len(kept))
        self._codes = renumbered[codes]

    @property
    def filled(self) -> np.ndarray:
        return self._codes >= 0

    @property
    def counts(self) -> list[int]:
        return np.bincount(self._codes[self.filled], minlength=len(self.texts)).tolist()

    def parse(self, parser: Callable[[Any], Any], dtype: str, inputs: Sequence[Any] | None = None) -> Parsed:
        """Apply the parser to each text, or to the input that stands for it. A refusal faults the rows."""
        values, reasons = [], {}
        for code, item in enumerate(self.texts if inputs is None else inputs):
            try:
                values.append(parser(item))
            except Doubt:
                raise
            except KeratoError as refusal:
                values.append(None)
                reasons[code] = str(refusal).removeprefix(f"'{self.texts[code]}' ")
                if reasons[code] != str(refusal):
                    reasons[code] = f"this {reasons[code]}"
        typed = pd.Series([*values, None], dtype=dtype).array
        faulty = np.flatnonzero(np.isin(self._codes, list(reasons)))
        faults = dict(zip(self._rows[faulty].tolist(), (reasons[code] for code in self._codes[faulty]), strict=True))
        return Parsed(pd.Series(typed[self._codes], index=self._rows), faults)
