"""A design matrix whose columns belong to terms, and the columns of it that carry no information."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A column is collinear when the earlier ones leave less than this share of its variance unexplained.
_COLLINEAR_SHARE = 1e-10


@dataclass(frozen=True, eq=False)
class Design:
    x: np.ndarray
    columns: tuple[str, ...]
    term_of_column: tuple[str, ...]  # a categorical term has one column for each level but the first

    @cached_property
    def terms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.term_of_column))

    @cached_property
    def has_gaps(self) -> bool:
        """Gaps are NaN. Only resampling and imputation take a design that has any."""
        return bool(np.isnan(self.x).any())

    @cached_property
    def membership(self) -> np.ndarray:
        """Terms by columns, true where the column is the term's."""
        index = np.array([self.terms.index(term) for term in self.term_of_column], int)
        return index == np.arange(len(self.terms))[:, None]

    @cached_property
    def standardised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centred and scaled matrix, with its centres and scales. A constant column becomes zeros."""
        centre = self.x.mean(axis=0)
        z = self.x - centre
        scale = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        scale[scale <= 1e-11 * np.abs(centre)] = np.inf
        z /= scale
        return z, centre, scale

    def with_columns(self, keep: Collection[str]) -> "Design":
        index = [i for i, column in enumerate(self.columns) if column in keep]
        return Design(
            self.x[:, index], tuple(self.columns[i] for i in index), tuple(self.term_of_column[i] for i in index)
        )

    def with_terms(self, keep: Collection[str]) -> "Design":
        return self.with_columns({c for c, term in zip(self.columns, self.term_of_column, strict=True) if term in keep})

    def with_rows(self, rows: np.ndarray) -> "Design":
        return Design(self.x[rows], self.columns, self.term_of_column)

    def redundant(self) -> dict[str, tuple[str, ...]]:
        """Each column that earlier ones determine, with those columns. A constant column has none."""
        if self.has_gaps:
            return self._redundant_despite_gaps()
        z = self.standardised[0]
        swept = z.T @ z / len(z)
        kept: list[int] = []
        found = {}
        for i, column in enumerate(self.columns):
            left = swept[i, i]
            if left < _COLLINEAR_SHARE:
                found[column] = tuple(self.columns[k] for k in kept if abs(swept[k, i]) > 1e-4)
                continue
            # Gauss-Jordan: later columns then hold their regression on the kept ones, and what it leaves over.
            pivot_row = swept[i] / left
            swept -= swept[:, i, None] * pivot_row
            swept[i] = pivot_row
            kept.append(i)
        return found

    def _redundant_despite_gaps(self) -> dict[str, tuple[str, ...]]:
        """The complete rows raise a suspicion, and all the rows that have the columns in question must bear it out."""
        suspects = self.complete().redundant() if self.complete_rows.sum() > len(self.columns) + 1 else {}
        return {
            column: causes
            for column, causes in (dict.fromkeys(self.columns, ()) | suspects).items()
            if not (own := self.with_columns({column, *causes})).complete_rows.any()
            or column in own.complete().redundant()
        }

    @cached_property
    def complete_rows(self) -> np.ndarray:
        return ~np.isnan(self.x).any(axis=1)

    def complete(self) -> "Design":
        return self.with_rows(self.complete_rows)

    def informative(self) -> "Design":
        redundant = self.redundant()
        return self.with_columns(set(self.columns) - set(redundant)) if redundant else self
