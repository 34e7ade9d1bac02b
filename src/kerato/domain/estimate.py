"""A number with its 95% interval."""

import math
from dataclasses import dataclass

Z95 = 1.959963984540054


@dataclass(frozen=True, slots=True)
class Estimate:
    """NaN stands for what is not known."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def covering(self, other: "Estimate") -> "Estimate":
        """With its interval widened to hold the other's."""
        return Estimate(self.value, min(self.low, other.low), max(self.high, other.high))

    def show(self, decimals: int = 2, percent: bool = False) -> str:
        if math.isnan(self.value):
            return "–"
        style = f".{max(decimals - 2, 0)}%" if percent else f"z.{decimals}f"
        interval = "" if math.isnan(self.low) else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.value:{style}}{interval}"
