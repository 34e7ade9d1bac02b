"""One examination of one eye, as every reader delivers it.

Lengths are in mm. +x is the examiner's right, +y is up, and heights grow away from the camera. NaN is not measured.
"""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

import numpy as np

from kerato.domain.device import Device
from kerato.domain.errors import Note
from kerato.domain.eye import Eye, Sex

SIMULATED_MARK = "Simulated by Kerato"  # written inside every simulated export
TRUTH_FILE = "simulated_truth.csv"  # the table that the simulator leaves beside its exports


@dataclass(frozen=True)
class SquareGrid:
    """Rows along y and columns along x, both evenly spaced and ascending."""

    x_mm: tuple[float, ...]
    y_mm: tuple[float, ...]

    @classmethod
    def centred(cls, reach_mm: float, step_mm: float) -> "SquareGrid":
        steps = round(reach_mm / step_mm)
        axis = tuple(round(step * step_mm, 6) for step in range(-steps, steps + 1))
        return cls(axis, axis)

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.meshgrid(self.x_mm, self.y_mm)
        return x, y

    def cell_areas(self) -> np.ndarray:
        return np.outer(np.gradient(self.y_mm), np.gradient(self.x_mm))

    def place(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fractional row and column."""
        xs, ys = self.x_mm, self.y_mm
        return (y - ys[0]) * (len(ys) - 1) / (ys[-1] - ys[0]), (x - xs[0]) * (len(xs) - 1) / (xs[-1] - xs[0])


@dataclass(frozen=True)
class PolarGrid:
    """Rows are rings from the vertex outwards. Columns are half-meridians, anticlockwise from +x."""

    rings: int = 31
    step_mm: float = 0.2
    meridians: int = 256

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        radii = np.arange(self.rings) * self.step_mm
        angles = np.arange(self.meridians) * 2 * np.pi / self.meridians
        return np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))

    def cell_areas(self) -> np.ndarray:
        discs = np.pi * ((np.arange(self.rings) + 0.5) * self.step_mm) ** 2
        return np.outer(np.diff(discs, prepend=0), np.full(self.meridians, 1 / self.meridians))

    def place(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fractional row and column."""
        return np.hypot(x, y) / self.step_mm, np.arctan2(y, x) / (2 * np.pi) * self.meridians % self.meridians


Grid = SquareGrid | PolarGrid


@dataclass(frozen=True)
class ScanFile:
    """An export held in memory, such as an upload."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Identity:
    """Kept apart from the rest, so that JSON and tables can leave it out."""

    last_name: str | None = None
    first_name: str | None = None
    birth_date: datetime.date | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ScanDetails:
    """All that an export says beside its maps."""

    source: str
    nameless_source: str | None = None  # where `source` holds the patient's name
    device: Device
    eye: Eye | None  # None where the export does not say
    stated: Mapping[str, float] = field(default_factory=dict)  # the device's own values, by catalogue name
    patient: str | None = None
    identity: Identity = field(default=Identity(), repr=False)
    sex: Sex | None = None
    date: datetime.date | None = None
    time: datetime.time | None = None
    date_order: str | None = None  # dmy or mdy, where the export itself shows which
    flagged: bool | None = None  # by the device's quality check; None where the export has none
    quality: str = ""  # the device's own words
    simulated: bool = False
    files: tuple[str, ...] = ()
    damaged: tuple[tuple[str, str], ...] = ()  # those of `files` that the scan did without: name and refusal
    exam_key: tuple[object, ...] = field(default=(), repr=False)  # what all files of one Pentacam exam share
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan(ScanDetails):
    grid: Grid
    front_mm: np.ndarray
    back_mm: np.ndarray | None = None  # in the front's frame
    epithelium_um: np.ndarray | None = None

    def details(self) -> ScanDetails:
        return ScanDetails(**{part.name: getattr(self, part.name) for part in fields(ScanDetails)})
