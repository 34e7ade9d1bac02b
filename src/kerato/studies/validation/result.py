"""What a validation found, and how it is told."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerato.domain.device import device_label
from kerato.domain.errors import Note
from kerato.models.file import Model
from kerato.stats.confusion import Confusion
from kerato.stats.estimate import Estimate
from kerato.studies.cohort import Cohort
from kerato.studies.evaluation import Evaluation

ENOUGH_EYES = 100  # on each side, the usual least for a validation (recalled)


@dataclass(frozen=True)
class Validation:
    model: Model  # a copy whose card has this result
    cohort: Cohort
    probabilities: np.ndarray
    evaluation: Evaluation  # the first level against the rest
    confusion: Confusion
    auc_by_level: dict[str, Estimate]
    called_healthy: Estimate  # the share of the other levels' eyes that were given the first
    unclear: float | None  # the share of eyes with no stage at 95%
    usable: bool  # whether analyze, follow-up and the web app will use the copy on such eyes
    notes: tuple[Note, ...]
    independence: str  # what is known of whether these patients trained the model

    @property
    def headline(self) -> str:
        eyes = f"{'simulated ' if self.cohort.simulated else ''}{device_label(self.cohort.device)} eyes"
        if any(note.code in ("training_eyes", "patients_ignored") for note in (*self.notes, *self.cohort.notes)):
            return f"These {eyes} are no fair test of {self.model.name}."
        if self.evaluation.auc.low > 0.5:
            unsure = any(note.code in ("overlap_unknown", "shared_patients") for note in self.notes)
            return f"{self.model.name} beats chance on these {eyes}{', if their patients are new to it' * unsure}."
        return f"{self.model.name} has not been shown to beat chance on these {eyes}."

    @property
    def summary(self) -> list[str]:
        """The result in plain sentences."""
        found, first, device = self.evaluation, self.model.levels[0], device_label(self.cohort.device)
        healthy = self.confusion.counts[:, 0]
        levels = self.model.levels
        cases = f"'{levels[1]}'" if len(levels) == 2 else f"not '{first}'"
        if not self.usable:
            fate = (
                "but it is for research only (kerato score): the clinic needs fair tests, with AUC intervals above 0.5"
            )
        elif self.cohort.simulated:
            fate = "but simulated eyes never qualify a model for real ones"
        else:
            fate = "and the clinic's tools will use it"
        return [
            f"In {len(self.cohort.y):,} eyes of {self.cohort.patient_count:,} patients, the AUC for finding those "
            f"that are {cases} is {found.auc.show()}; 0.5 is chance and 1 is perfect.",
            f"It missed {self.called_healthy.show(percent=True)} of them, "
            f"and raised a false alarm in {healthy[1:].sum():,} of the {healthy.sum():,} eyes that are '{first}'.",
            *([f"A score would say 'unclear' for {self.unclear:.0%} of the eyes."] if self.unclear else []),
            self.independence,
            *(note.text for note in self.notes),
            f"The validated copy lists {device} with this result, {fate}.",
        ]

    def to_json(self) -> dict[str, Any]:
        kept = ("usable", "cohort", "evaluation", "confusion", "auc_by_level", "called_healthy", "unclear", "notes")
        area = self.evaluation.auc
        headline = {"auc": area.value, "auc_low": area.low, "auc_high": area.high}
        about = {"model": self.model.name, "device": self.cohort.device, "simulated": self.cohort.simulated}
        return {**about, **headline, "independence": self.independence, **{name: getattr(self, name) for name in kept}}


def cautions(cohort: Cohort, evaluation: Evaluation) -> list[Note]:
    notes = []
    if (fewest := min(int((cohort.y == 0).sum()), int((cohort.y > 0).sum()))) < ENOUGH_EYES:
        text = f"The smaller side has {fewest} eyes; a firm validation needs about {ENOUGH_EYES} on each."
        notes.append(Note("few_eyes", text))
    if declined := sum(each.code in ("far_outside_training", "beyond_stages") for each in cohort.account.left_out):
        text = f"The model declined {declined} eyes as unlike its training eyes. The figures are for the others."
        notes.append(Note("declined", text))
    if (shift := evaluation.calibration.intercept).low > 0 or shift.high < 0:
        text = f"Its probabilities of {evaluation.event} are too {'low' if shift.low > 0 else 'high'} for these eyes."
        notes.append(Note("miscalibrated", f"{text} Refit it on your own eyes before relying on them."))
    if (slope := evaluation.calibration.slope).high < 1:
        notes.append(Note("overconfident", f"It is surer than it should be: calibration slope {slope.show()}."))
    return notes
