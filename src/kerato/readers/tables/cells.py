"""What the parsers of columns share. Each different value is parsed once, however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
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
        typed = pd.api.types.infer_dtype(uniques) == "string" and all(map(str.isascii, found))
        texts = list(map(str.strip if typed else cell_text, found))
        kept = ~np.fromiter(map(missing.__contains__, map(str.casefold, texts)), bool, len(texts))
        self.cells: list[Any] = found if kept.all() else list(compress(found, kept))
        self.texts: list[str] = texts if kept.all() else list(compress(texts, kept))
        renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        self._codes = renumbered[codes]

    @property
    def filled(self) -> np.ndarray:
        return self._codes >= 0

    @property
    def counts(self) -> list[int]:
        return np.bincount(self._codes[self.filled], minlength=len(self.texts)).tolist()

    def spread(self, values: Sequence[Any], dtype: str) -> pd.Series:
        """A column from a value for each text."""
        return pd.Series(pd.Series([*values, None], dtype=dtype).array[self._codes], index=self._rows, copy=False)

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
        faulty = np.flatnonzero(np.isin(self._codes, list(reasons)) if reasons else ())
        faults = dict(zip(self._rows[faulty].tolist(), (reasons[code] for code in self._codes[faulty]), strict=True))
        return Parsed(self.spread(values, dtype), faults)
