"""What a nested run is asked to do, and the data that it does it on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerato.domain.errors import KeratoError
from kerato.domain.phrases import split_names
from kerato.stats.nested.defaults import FOLDS, SHUFFLES, TREES

# Simplest first, because a tie goes to the first.
LEARNERS = {
    "glm": "logistic regression",
    "knn": "k-nearest neighbours",
    "svm": "support vector machine",
    "nnet": "neural network",
    "rf": "random forest",
}
FILTERS = {"none": "no filter", "ttest": "t-test", "pls": "PLS", "rf": "forest importance", "boruta": "Boruta"}
PAPER_THRESHOLD = 0.4
LIMITS = {"outer_folds": (2, 50), "inner_folds": (2, 50), "trees": (10, 5000), "shuffles": (0, 1000)}


class Pair(NamedTuple):
    filter: str
    learner: str

    @property
    def key(self) -> str:
        return f"{self.filter}+{self.learner}"

    @property
    def label(self) -> str:
        filtered = FILTERS["none"] if self.filter == "none" else f"the {FILTERS[self.filter]} filter"
        return f"{'' if self.learner == 'knn' else 'a '}{LEARNERS[self.learner]} with {filtered}"


@dataclass(frozen=True)
class Plan:
    learners: tuple[str, ...] = tuple(LEARNERS)
    filters: tuple[str, ...] = tuple(FILTERS)
    paper: bool = False  # do as R's nestedcv and caret do
    outer_folds: int = FOLDS
    inner_folds: int = FOLDS
    trees: int = TREES
    keep: int | None = None  # the most columns that a filter keeps
    shuffles: int = SHUFFLES
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                words, option = name.replace("_", " "), name.replace("_", "-")
                raise KeratoError(f"The number of {words} must be from {low} to {high:,}, not {value} (--{option}).")
        if self.keep is not None and self.keep < 1:
            raise KeratoError(f"A filter must keep 1 predictor or more, not {self.keep} (--keep).")
        if self.seed < 0:
            raise KeratoError(f"The seed must be 0 or more, not {self.seed} (--seed).")

    @property
    def pairs(self) -> list[Pair]:
        return [Pair(name, learner) for learner in self.learners for name in self.filters]

    def rng(self, *purpose: object) -> np.random.Generator:
        """A stream of its own for each purpose, so that results depend neither on the order of work nor on where."""
        return np.random.default_rng([self.seed, *"/".join(map(str, purpose)).encode()])


def parse_names(asked: str | Iterable[str] | None, known: Mapping[str, str], noun: str) -> tuple[str, ...]:
    """Names as a list or with commas, in any order or letter case. None or 'all' is all of them."""
    names = {"all"} if asked is None else {word.casefold() for word in split_names(asked)}
    if names == {"all"}:
        return tuple(known)
    if not names or names - set(known):
        problem = f"There is no {noun} '{min(names - set(known))}'" if names else f"No {noun} is chosen"
        raise KeratoError(f"{problem}. Choose from {', '.join(known)} (--{noun}s).")
    return tuple(name for name in known if name in names)


class Rows(NamedTuple):
    x: np.ndarray  # NaN where missing
    y: np.ndarray  # true for the event
    groups: np.ndarray  # rows that must stay together share a number

    @property
    def varying(self) -> np.ndarray:
        """By column, whether it varies by more than rounding."""
        return np.ptp(self.x, axis=0) > 1e-13 * np.abs(self.x).max(axis=0) + 1e-50

    def take(self, which: np.ndarray) -> "Rows":
        return Rows(self.x[which], self.y[which], self.groups[which])
