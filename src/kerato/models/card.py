"""A model's card: where it came from, and how well it did on each device."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from kerato.domain.device import parse_device
from kerato.domain.estimate import Estimate
from kerato.models.part import Name, Plain, Prose, Share


class Performance(Plain):
    """One validation on one device. The AUC is that of the first level against all the others."""

    device: Annotated[Name, AfterValidator(parse_device)]
    auc: Share | None = None
    auc_low: Share | None = None
    auc_high: Share | None = None
    eyes: int | None = Field(default=None, ge=0)
    patients: int | None = Field(default=None, ge=0)
    method: Prose = ""
    simulated: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        given = [value for value in (self.auc_low, self.auc, self.auc_high) if value is not None]
        if given != sorted(given):
            raise ValueError("auc must lie between auc_low and auc_high")
        return self

    @property
    def estimate(self) -> Estimate:
        return Estimate(*(math.nan if value is None else value for value in (self.auc, self.auc_low, self.auc_high)))


class Card(Plain):
    title: Prose = ""
    origin: Prose
    cohort: Prose = ""
    simulated: bool  # no default: a file that has lost the mark must not pass for a real model
    holds_patient_data: bool = False
    performance: tuple[Performance, ...] = Field(min_length=1, max_length=200)
    min_cdva_decimal: float | None = Field(default=None, ge=0, le=2.5)  # poorer acuity is beyond the model's stages
    first_level_healthy: bool = True  # if not, the other levels do not add up to "any keratoconus"
    grades_retics: bool = False
    limits: tuple[Prose, ...] = Field(default=(), max_length=100)

    @property
    def devices(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(record.device for record in self.performance))

    def evidence(self, device: str, simulated_eye: bool) -> list[Performance]:
        """The validations that speak for such an eye. Simulated ones never speak for a real eye."""
        return [each for each in self.performance if each.device == device and (simulated_eye or not each.simulated)]

    def beats_chance(self, device: str, simulated_eye: bool) -> bool:
        """Every interval must be above 0.5, so that scoring the training eyes again cannot outvote a poor result."""
        lows = [each.auc_low for each in self.evidence(device, simulated_eye) if each.auc_low is not None]
        return bool(lows) and min(lows) > 0.5
