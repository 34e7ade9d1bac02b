"""How steadily each column matters across the outer models and the final one, beside what chance gives."""

from dataclasses import dataclass

import numpy as np


def rescaled(importance: np.ndarray) -> np.ndarray:
    """From 0 for a model's least important column to 100 for its most, as in caret. A lone column gets 100."""
    span = np.ptp(importance)
    return 100 * (importance - importance.min()) / span if span > 0 else np.full(len(importance), 100.0)


@dataclass(frozen=True)
class Stability:
    importance: np.ndarray  # models by columns, from 0 to 100; 0 where filtered out. The last is the final model
    kept: np.ndarray  # models by columns
    shuffled: np.ndarray  # shuffles by columns: `mean` when the labels mean nothing

    @property
    def mean(self) -> np.ndarray:
        return self.importance.mean(axis=0)

    @property
    def sd(self) -> np.ndarray:
        return self.importance.std(axis=0, ddof=1)

    @property
    def frequency(self) -> np.ndarray:
        """nestedcv's count, which leaves out each model's weakest column."""
        return np.count_nonzero(self.importance, axis=0)

    @property
    def order(self) -> np.ndarray:
        """The columns that any model kept, steadiest first."""
        order = (-self.mean).argsort(kind="stable")
        return order[self.kept[:, order].any(axis=0)]

    @property
    def shuffled_by_rank(self) -> np.ndarray:
        """Shuffles by ranks: the stability of each shuffle's first, second, ... column."""
        return -np.sort(-self.shuffled, axis=1)

    @property
    def reference(self) -> np.ndarray:
        """The 5th, 50th and 95th centiles over the shuffles, by rank. NaN where there were none."""
        if not len(self.shuffled):
            return np.full((3, len(self.mean)), np.nan)
        return np.percentile(self.shuffled_by_rank, [5, 50, 95], axis=0)
