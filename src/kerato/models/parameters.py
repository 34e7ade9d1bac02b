"""What a kind of model must be able to do. `X` has one row an eye, in raw units, with the columns of `inputs`."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from kerato.models.inputs import Input
from kerato.models.part import Plain


class Parameters(Plain):
    @abstractmethod
    def check(self, inputs: Sequence[Input], levels: int) -> None:
        """Raise ValueError, in plain words, if the parameters do not fit the inputs and levels."""

    @abstractmethod
    def probabilities(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        """One column a level, lowest first."""

    @abstractmethod
    def contributions(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        """How far each column moves each eye toward the last level, from a typical training eye."""

    def intervals(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray | None:
        """(eyes, levels + 1, 2): 95% bounds for each level, then for the sum of all but the first."""
        return None

    def calls(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    @property
    def holds_patient_data(self) -> bool:
        return False
