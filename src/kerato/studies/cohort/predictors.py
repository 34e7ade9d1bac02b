"""Which columns are predictors, and which of them cannot be used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from kerato.domain.catalogue import FIELDS, MEASURES, TRUTH_PREFIX, Kind
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.phrases import some, split_names
from kerato.domain.table import Column, resolve_column
from kerato.domain.words import words
from kerato.models.eyes import Eyes
from kerato.models.file import MOST_INPUTS
from kerato.models.inputs import MOST_CATEGORIES, Input, mirrors, temporal_positive
from kerato.models.part import LARGEST_NUMBER, LONGEST_NAME
from kerato.stats.ordinal.design import Design
from kerato.studies.cohort.gaps import are_many, gaps_of, scarce

Predictors = str | Sequence[str] | None

_TAKE_OUT = "Take it out of the predictors (--predictors)"
_RARE = 5
_ID_WORDS = {"id", "mrn", "name", "surname", "unnamed"}
_NAMEABLE = (Kind.SEX, Kind.EYE, Kind.YES_NO, Kind.QUALITY)


def are_named(predictors: Predictors) -> bool:
    return predictors is not None and [name.casefold() for name in split_names(predictors)] != ["all"]


def choose(columns: Sequence[Column], predictors: Predictors, reserved: Sequence[str], source: str) -> list[str]:
    """The names of the predictors. `reserved` holds the outcome and the patient column."""
    if predictors is not None and are_named(predictors):
        names = list(dict.fromkeys(resolve_column(columns, name, source) for name in split_names(predictors)))
        for name in names:
            if name in reserved or (name in FIELDS and FIELDS[name].kind not in _NAMEABLE):
                problem = "The outcome, identities and dates cannot be predictors"
                raise KeratoError(located(problem, file=source, column=name, remedy=f"{_TAKE_OUT}."))
    else:
        names = [
            column.name
            for column in columns
            if column.name not in reserved
            and (_is_measure(column) or (predictors is not None and not column.known and _may_predict(column.name)))
        ]
    if not names:
        remedy = "Name them (--predictors A,B,... or all), or give each column its meaning (--column THEIRS=ours)."
        raise KeratoError(
            located("No column is a known measure, so there are no predictors", file=source, remedy=remedy)
        )
    if len(names) > MOST_INPUTS:
        raise KeratoError(f"{source} has {len(names):,} predictors; a study takes at most {MOST_INPUTS:,}.")
    return names


def unused_note(columns: Sequence[Column], used: Sequence[str], predictors: Predictors) -> list[Note]:
    unused = [column.name for column in columns if not column.known and column.name and column.name not in used]
    if are_named(predictors) or not unused:
        return []
    why = "they look like ids or truth" if predictors else "they are not in the catalogue"
    text = f"Not predictors, as {why}: {some(unused, 15)}. To use one, name it among the predictors (--predictors)."
    return [Note("unused_columns", text)]


def is_category(column: pd.Series) -> bool:
    return pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column)


@dataclass
class Vetting:
    """Sets unusable predictors aside with a note; one that the user named is refused instead."""

    source: str
    named: bool
    notes: list[Note] = field(default_factory=list)

    def inputs(self, names: Sequence[str], eyes: Eyes, rows: np.ndarray, most_missing: float) -> tuple[Input, ...]:
        """The inputs that vary among `rows`. Their ranges are filled in once the rows are final."""
        has_sides = any(eyes.side)
        found = []
        for name in names:
            values = eyes.values[name]
            if mirrors(name) and has_sides:
                values = temporal_positive(name, values, eyes.side)
            found.append(self._input(name, values[rows], most_missing, has_sides))
        if not any(found):
            raise KeratoError(
                f"{self.source} has no usable predictor. {' '.join(note.text for note in self.notes[:5])}"
            )
        return tuple(term for term in found if term)

    def independent(self, inputs: tuple[Input, ...], X: np.ndarray) -> tuple[Input, ...]:
        """Drop each input that the earlier ones determine exactly. With more columns than rows, all would be."""
        if X.shape[1] >= len(X) - 1:
            return inputs
        owners = {column: term.name for term in inputs for column in term.columns}
        redundant = Design(X, tuple(owners), tuple(owners.values())).redundant()
        lost = {owners[column]: causes for column, causes in redundant.items()}
        for name, causes in lost.items():
            self._reject("collinear", name, f"is collinear with {', '.join(causes) or 'a constant'}")
        return tuple(term for term in inputs if term.name not in lost)

    def measured(self, inputs: tuple[Input, ...], X: np.ndarray, y: np.ndarray) -> tuple[Input, ...]:
        """An unnamed input goes before it costs a level most of its eyes, unless it is all that there is."""
        empty = gaps_of(inputs, X)
        lacking = scarce(empty, y)
        if self.named or lacking.all() or not are_many(empty[:, lacking]):
            return inputs
        for term in compress(inputs, lacking):
            self._reject("mostly_missing", term.name, "is empty in most eyes of one level")
        return tuple(compress(inputs, ~lacking))

    def remarks(self, inputs: Sequence[Input], eyes: Eyes, rows: np.ndarray) -> None:
        for term in inputs:
            values = eyes.values[term.name][rows]
            values = values[~pd.isna(values)]
            if term.levels or np.isin(values, (0, 1)).all():
                for level, count in _categories(values if term.levels else values.astype(int).astype(str)).items():
                    if count < _RARE:
                        text = f"'{term.name}' is '{level}' in only {count} of the eyes, too few to show its effect."
                        self.notes.append(Note("rare_level", text))
        if unmirrored := [term.name for term in inputs if term.as_seen]:
            text = f"No eye is named OD or OS, so right eyes could not be mirrored in {', '.join(unmirrored)}."
            self.notes.append(Note("not_mirrored", text))

    def _input(self, name: str, values: np.ndarray, most_missing: float, has_sides: bool) -> Input | None:
        categories = _categories(values) if values.dtype == object else None
        known = values[~pd.isna(values)]
        distinct = list(categories) if categories is not None else [f"{value:g}" for value in np.unique(known)[:2]]
        if not len(known) or (not self.named and len(known) < (1 - most_missing) * len(values)):
            fault = "is empty, or lacks OD or OS," if mirrors(name) and has_sides else "is empty"
            self._reject("mostly_missing", name, f"{fault} in {len(values) - len(known)} of {len(values)} eyes")
        elif len(name) > LONGEST_NAME or (categories is None and np.abs(known).max() > LARGEST_NUMBER):
            self._reject("too_large", name[:LONGEST_NAME], "has too long a header or too large a value for a model")
        elif len(distinct) == 1:
            self._reject("constant", name, f"is '{distinct[0]}' in every eye, so it can tell nothing")
        elif categories is None:
            unit = MEASURES[name].unit if name in MEASURES else ""
            return Input(name=name, unit=unit, low=0, high=0, as_seen=mirrors(name) and not has_sides)
        elif len(categories) > min(MOST_CATEGORIES, max(2, len(known) / 2)) or max(map(len, categories)) > LONGEST_NAME:
            self._reject(
                "free_text", name, f"is text with {len(categories)} different values, such as '{known[0][:30]}'"
            )
        else:
            return Input(name=name, levels=tuple(sorted(categories, key=str.casefold)))
        return None

    def _reject(self, code: str, name: str, fault: str) -> None:
        if self.named:
            raise KeratoError(f"{self.source}: '{name}' {fault}. {_TAKE_OUT}, or correct the table.")
        self.notes.append(
            Note(code, f"'{name}' {fault}. It was left out as a predictor; to use it, correct the table.")
        )


def _is_measure(column: Column) -> bool:
    return column.known and (column.name in MEASURES or column.name == "sex")


def _may_predict(name: str) -> bool:
    return bool(name) and not name.casefold().startswith(TRUTH_PREFIX) and _ID_WORDS.isdisjoint(words(name))


def _categories(values: np.ndarray) -> Counter[str]:
    """Counts under each category's usual spelling, whatever the letter case."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for value, count in Counter(filter(None, values.tolist())).most_common():
        counts[spellings.setdefault(value.casefold(), value)] += count
    return counts
