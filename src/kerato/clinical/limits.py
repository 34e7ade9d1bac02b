"""Noise limits: the change between two scans of one eye that the device alone does not explain."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from kerato.domain.device import MS39, PENTACAM, Device

KMAX = "kmax_d"
SD_TO_LIMIT = 2.77  # 1.96 √2: 95% of the differences between two scans are smaller (Bland and Altman)

# Far below any device's resolution, and above the error of values that were once stored as 32-bit floats.
TOLERANCE = 2e-5


def exceeds(change: float, limit: float) -> bool:
    """47.6 − 47.1 is a little over 0.5 in floating point, and is not above a limit of 0.5."""
    return change > limit + TOLERANCE


class Basis(StrEnum):
    PUBLISHED = "published"
    CLINIC = "clinic"
    TRIAL = "trial"  # a convention, and not a measure of noise


_BASIS_WORDS = {Basis.PUBLISHED: "noise limit", Basis.CLINIC: "clinic's noise limit", Basis.TRIAL: "trial criterion"}


@dataclass(frozen=True, slots=True)
class Limit:
    value: float
    basis: Basis

    @property
    def name(self) -> str:
        return _BASIS_WORDS[self.basis]


@dataclass(frozen=True, slots=True)
class Edge:
    """Where a band of severity ends. Sources differ on which side the edge itself belongs to."""

    kmax_d: float = math.inf
    included: bool = True

    def holds(self, kmax_d: float) -> bool:
        return kmax_d <= self.kmax_d + (TOLERANCE if self.included else -TOLERANCE)


@dataclass(frozen=True, slots=True)
class Band:
    """From the edge of the band before it up to its own."""

    edge: Edge
    limit: Limit | None


@dataclass(frozen=True, slots=True)
class MeasureLimit:
    """One measure's limit by severity, which is always read from Kmax."""

    bands: tuple[Band, ...] = ()
    otherwise: "MeasureLimit | None" = None  # for bands that a clinic had too few eyes to estimate

    def find(self, kmax_d: float) -> Limit | None:
        for band in self.bands:
            if band.edge.holds(kmax_d):
                if band.limit:
                    return band.limit
                break
        return self.otherwise.find(kmax_d) if self.otherwise else None

    def at(self, kmax_d: float) -> Limit:
        """For Kmax, which has a limit on every device."""
        if (limit := self.find(kmax_d)) is None:
            raise LookupError(f"no limit at a Kmax of {kmax_d} D")
        return limit


Limits = Mapping[str, MeasureLimit]


@dataclass(frozen=True)
class ClinicLimits:
    """What a repeatability study found on one device."""

    device: Device
    measures: Mapping[str, tuple[Band, ...]]
    simulated: bool = False

    def applies_to(self, device: Device, simulated: bool) -> bool:
        return device == self.device and (simulated or not self.simulated)


def _published(*bands: tuple[Edge, float]) -> MeasureLimit:
    return MeasureLimit(tuple(Band(edge, Limit(value, Basis.PUBLISHED)) for edge, value in bands))


_PUBLISHED: dict[Device, Limits] = {
    # Seiler 2022, as the progression paper quotes it. The paper leaves 48.00 in no band.
    MS39: {KMAX: _published((Edge(48), 0.5), (Edge(53), 0.6), (Edge(58), 0.8), (Edge(), 1.5))},
    # Between-day prediction limits for single scans (Gustafsson et al.; attribution not checked).
    PENTACAM: {
        KMAX: _published((Edge(49, included=False), 0.67), (Edge(), 1.42)),
        "k2_d": _published((Edge(), 0.94)),
    },
}
# PMC5391157, table 1.
_ANY_OTHER: Limits = {KMAX: MeasureLimit((Band(Edge(), Limit(1.0, Basis.TRIAL)),))}


def limits_for(device: Device, clinic: Sequence[ClinicLimits] = (), *, simulated: bool = False) -> Limits:
    """The clinic's own limits where it has them, and else the published ones. `simulated` describes the eye."""
    published = _PUBLISHED.get(device, _ANY_OTHER)
    for own in clinic:
        if own.applies_to(device, simulated):
            measured = {name: MeasureLimit(bands, published.get(name)) for name, bands in own.measures.items()}
            return {**published, **measured}
    return published


def severity_edges(device: Device) -> tuple[Edge, ...]:
    """The bands in which the device's limits were published, or else the progression paper's."""
    return tuple(band.edge for band in _PUBLISHED.get(device, _PUBLISHED[MS39])[KMAX].bands)


def band_labels(edges: Sequence[Edge]) -> list[str]:
    """'up to 48 D', 'above 48, up to 53 D', 'above 53 D'."""
    starts = ["", *(f"{'above' if edge.included else 'from'} {edge.kmax_d:g}" for edge in edges[:-1])]
    ends = [*(f"{'up to' if edge.included else 'below'} {edge.kmax_d:g}" for edge in edges[:-1]), ""]
    labels = [", ".join(filter(None, pair)) for pair in zip(starts, ends, strict=True)]
    return [f"{label} D" if label else "any" for label in labels]
