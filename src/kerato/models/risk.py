"""The risk kind: scaled columns, a learner's score, and a calibration that turns the score into a 12-month risk."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from kerato.models.inputs import Input, column_names
from kerato.models.parameters import Parameters
from kerato.models.part import Name, Number, Plain, Share
from kerato.models.risk_learners import Numbers, StoredLearner, need_length, stored
from kerato.stats.nested.scorers import Pipeline, Platt


class StoredPlatt(Plain):
    """logit(risk) = intercept + slope × score."""

    intercept: Number
    slope: Number = Field(ge=0)


class RiskParameters(Parameters):
    kind: Literal["risk"] = "risk"
    threshold: Share  # a risk above it is high
    columns: tuple[Name, ...] = Field(min_length=1)
    medians: Numbers
    centres: Numbers
    scales: tuple[Annotated[float, Field(ge=1e-100, le=1e100)], ...]
    calibration: StoredPlatt | None = None  # without it, the learner's share of votes is the risk
    learner: Annotated[StoredLearner, Field(discriminator="name")]

    @classmethod
    def fitted(cls, columns: Sequence[str], pipeline: Pipeline, platt: Platt, threshold: float) -> Self:
        return cls(
            threshold=threshold,
            columns=tuple(columns),
            medians=pipeline.medians.tolist(),
            centres=pipeline.centres.tolist(),
            scales=pipeline.scales.tolist(),
            calibration=None if platt.slope is None else StoredPlatt(intercept=platt.intercept, slope=platt.slope),
            learner=stored(pipeline.scorer),
        )

    def check(self, inputs: Sequence[Input], levels: int) -> None:
        if levels != 2:
            raise ValueError("a risk model has two levels, with the event last")
        if unknown := sorted(set(self.columns) - set(column_names(inputs))):
            raise ValueError(f"the inputs do not give the columns {', '.join(unknown[:10])}")
        if self.calibration is None and self.learner.name not in ("knn", "rf"):
            raise ValueError(f"a {self.learner.name} learner needs a calibration, such as intercept 0 and slope 1")
        need_length(len(self.columns), "columns", medians=self.medians, centres=self.centres, scales=self.scales)
        _ = self._pipeline  # building the learner checks it

    def probabilities(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        risk = self._platt.risk(self._pipeline.score(X[:, self._places(inputs)]))
        return np.column_stack([1 - risk, risk])

    def contributions(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        """In log-odds where the model is calibrated."""
        places, effects = self._places(inputs), np.zeros(X.shape)
        slope = self.calibration.slope if self.calibration else 1
        effects[:, places] = slope * self._pipeline.contributions(X[:, places])
        return effects

    def calls(self, probabilities: np.ndarray) -> np.ndarray:
        return (probabilities[:, 1] > self.threshold).astype(int)

    @property
    def holds_patient_data(self) -> bool:
        return self.learner.name in ("knn", "svm")

    @cached_property
    def _pipeline(self) -> Pipeline:
        scorer = self.learner.scorer(len(self.columns))
        return Pipeline(np.array(self.medians), np.array(self.centres), np.array(self.scales), scorer)

    @property
    def _platt(self) -> Platt:
        return Platt(self.calibration.intercept, self.calibration.slope) if self.calibration else Platt()

    def _places(self, inputs: Sequence[Input]) -> list[int]:
        places = {column: place for place, column in enumerate(column_names(inputs))}
        return [places[column] for column in self.columns]
