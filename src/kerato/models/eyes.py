"""Eyes to be scored or studied, column by column, whether they came from a table, a scan or a form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kerato.domain.visit import Clinical
from kerato.models.inputs import Input, design_matrix


@dataclass(frozen=True)
class Eyes:
    values: Mapping[str, np.ndarray]  # as the examiner sees them: floats with NaN, or text with None
    side: np.ndarray  # "OD", "OS" or None
    device: Sequence[str]
    simulated: np.ndarray
    clinical: Sequence[Clinical]  # as it stood on the day of the exam

    def __len__(self) -> int:
        return len(self.side)

    def matrix(self, inputs: Sequence[Input]) -> np.ndarray:
        return design_matrix(inputs, self.values, self.side, len(self))

    def numbers(self, name: str) -> np.ndarray:
        return self.values[name] if name in self.values else np.full(len(self), np.nan)
