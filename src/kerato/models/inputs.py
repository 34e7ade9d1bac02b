"""A model's inputs, and the one place where values become its columns, for fitting and scoring alike."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from kerato.domain.catalogue import FIELDS, MEASURES, Mirror, label_of
from kerato.domain.eye import Eye, Sex
from kerato.models.part import Name, Number, Plain, Prose

FAR_SHARE = 0.5  # a value is far out when it passes the training range by this share of the range's width
MOST_CATEGORIES = 20


class Input(Plain):
    """A number with its training range, or categories of which the first is the reference."""

    name: Name
    unit: Prose = ""
    low: Number | None = None
    high: Number | None = None
    typical: Number | None = None  # the training median
    levels: tuple[Name, ...] = Field(default=(), max_length=MOST_CATEGORIES)
    as_seen: bool = False  # fitted on a table that named no eyes, so right eyes were not mirrored

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.levels:
            if len({level.casefold() for level in self.levels}) < max(2, len(self.levels)) or self.name in MEASURES:
                raise ValueError(f"'{self.name}' cannot have these levels")
        elif self.low is None or self.high is None or self.low > self.high:
            raise ValueError(f"'{self.name}' needs its training range, low to high, or its levels")
        if self.name == "sex" and set(self.levels) != set(Sex):
            raise ValueError("the levels of 'sex' are f and m")
        if self.name in MEASURES and self.unit != (unit := MEASURES[self.name].unit):
            raise ValueError(f"the unit of '{self.name}' must be '{unit}'; convert its range and coefficient to that")
        return self

    @property
    def label(self) -> str:
        return FIELDS[self.name].label if self.name in FIELDS else label_of(self.name)

    @property
    def heading(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={level}" for level in self.levels[1:]) or (self.name,)

    @property
    def mirrored(self) -> bool:
        return mirrors(self.name) and not self.as_seen

    @property
    def span(self) -> tuple[float, float]:
        return self.low or 0.0, self.high or 0.0

    def show(self, value: float) -> str:
        return MEASURES[self.name].show(value) if self.name in MEASURES else f"{value:g} {self.unit}".strip()


def mirrors(name: str) -> bool:
    return name in MEASURES and MEASURES[name].mirror is not Mirror.NONE


def column_names(inputs: Sequence[Input]) -> tuple[str, ...]:
    return tuple(column for term in inputs for column in term.columns)


def term_columns(inputs: Sequence[Input]) -> tuple[list[int], ...]:
    """For each input, the places of its columns."""
    places = iter(range(len(column_names(inputs))))
    return tuple([next(places) for _ in term.columns] for term in inputs)


def typical_row(inputs: Sequence[Input]) -> np.ndarray:
    """Median values and reference categories: what a contribution is measured from."""
    centres = [sum(term.span) / 2 if term.typical is None else term.typical for term in inputs]
    return np.array(
        [0.0 if term.levels else at for term, at in zip(inputs, centres, strict=True) for _ in term.columns]
    )


def temporal_positive(name: str, values: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """Mirror the right eyes. The value of an eye whose side is not known becomes NaN."""
    mirrored = np.full(len(values), np.nan)
    for eye in Eye:
        mirrored[eyes == eye.value] = MEASURES[name].temporal_positive(values[eyes == eye.value], eye)
    return mirrored


def design_matrix(inputs: Sequence[Input], values: Mapping[str, Any], eyes: np.ndarray | None, rows: int) -> np.ndarray:
    """One row an eye, with NaN for a value that is missing or a category that the model does not know.

    Without `eyes`, the values are taken to be temporal-positive already.
    """
    blocks = [np.empty((rows, 0))]
    for term in inputs:
        if term.name not in values:
            block = np.full((rows, len(term.columns)), np.nan)
        elif term.levels:
            places = {level.casefold(): place for place, level in enumerate(term.levels)}
            codes = np.array([places.get(str(value).casefold(), -1) if value else -1 for value in values[term.name]])
            block = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(places)))
        else:
            block = np.asarray(values[term.name], dtype=float)
            if term.mirrored and eyes is not None:
                block = temporal_positive(term.name, block, eyes)
        blocks.append(block)
    return np.column_stack(blocks)
