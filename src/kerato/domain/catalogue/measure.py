"""What the catalogue says of one measure."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from kerato.domain.eye import Eye


class Mirror(StrEnum):
    """How a value changes when an eye is reflected left to right."""

    NONE = "none"
    SIGN = "sign"
    AXIS = "axis"


@dataclass(frozen=True)
class Measure:
    name: str
    label: str
    unit: str
    low: float  # outside low..high a value is impossible, not merely rare
    high: float
    decimals: int = 2  # for display only
    synonyms: tuple[str, ...] = ()
    mirror: Mirror = Mirror.NONE
    magnitude: bool = False  # a sign on it is only a convention, and readers drop it

    def show(self, value: float | None) -> str:
        if value is None:
            return "not measured"
        return f"{value:z.{self.decimals}f}{'' if self.unit in ('', '°') else ' '}{self.unit}"

    def temporal_positive(self, value: Any, eye: Eye) -> Any:
        """A number or array as the examiner sees it, turned into a model input: right eyes are mirrored."""
        if eye is Eye.OS or self.mirror is Mirror.NONE:
            return value % 180 if self.mirror is Mirror.AXIS else value
        return -value if self.mirror is Mirror.SIGN else (180 - value) % 180
