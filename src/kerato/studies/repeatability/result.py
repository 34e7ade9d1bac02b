"""What a repeatability study finds."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from kerato.clinical.limits import (
    KMAX,
    Band,
    Basis,
    ClinicLimits,
    Edge,
    Limit,
)
from kerato.clinical.progression import ASPECTS
from kerato.domain.device import Device
from kerato.domain.errors import Note
from kerato.stats.estimate import Estimate


@dataclass(frozen=True)
class BandNoise:
    band: str
    eyes: int
    scans: int
    within_sd: Estimate | None
    limit: Estimate | None
    reason: Note | None  # why there is no limit


@dataclass(frozen=True)
class MeasureNoise:
    measure: str
    bands: tuple[BandNoise, ...]
    overall: BandNoise


@dataclass(frozen=True)
class Repeatability:
    device: Device
    simulated: bool
    within_days: int
    edges: tuple[Edge, ...]
    scans_given: int
    scans: int
    eyes: int
    patients: int
    left_out: tuple[tuple[Note, int], ...]
    measures: tuple[MeasureNoise, ...]
    repeats: pd.DataFrame  # a row for each set of repeats and measure: its mean Kmax and its SD
    notes: tuple[Note, ...]

    @property
    def judged(self) -> list[MeasureNoise]:
        """The measures that a verdict rests on: Kmax, and the first of each aspect."""
        found = {noise.measure: noise for noise in self.measures}
        return [
            next(found[name] for name in names if name in found)
            for names in ([KMAX], *ASPECTS)
            if found.keys() & set(names)
        ]

    @property
    def limits(self) -> ClinicLimits:
        measures = {
            noise.measure: tuple(
                Band(edge, Limit(band.limit.value, Basis.CLINIC) if band.limit else None)
                for edge, band in zip(self.edges, noise.bands, strict=True)
            )
            for noise in self.measures
            if any(band.limit for band in noise.bands)
        }
        return ClinicLimits(self.device, measures, self.simulated)

    def to_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in ("edges", "repeats")}
        left_out = [{"code": why.code, "text": why.text, "scans": count} for why, count in self.left_out]
        return {**plain, "left_out": left_out}
