"""Fixed colour scales, so that one colour means one value on every eye and at every visit.

They follow the tomographers' convention: green is normal, and warm is steep, raised or thin.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

# From coolest (-1) through normal (0) to warmest (1).
_SPECTRUM = {
    -1.0: "#1a1a6e",
    -0.7: "#1f47b8",
    -0.42: "#2a8ce0",
    -0.2: "#3cc4d4",
    0.0: "#43b859",
    0.09: "#9bd442",
    0.18: "#f3e83b",
    0.31: "#f9a928",
    0.46: "#ec5323",
    0.6: "#c5162b",
    0.76: "#a3135f",
    0.88: "#9440a6",
    1.0: "#d9a6dd",
}
# For elevation, whose two halves are equally long.
_REDS_LAST = {place: colour for place, colour in _SPECTRUM.items() if place <= 0} | {
    0.15: "#9bd442",
    0.3: "#f3e83b",
    0.5: "#f9a928",
    0.7: "#ec5323",
    0.88: "#c5162b",
    1.0: "#8e1148",
}
_DIVERGING = {-1.0: "#123f7a", -0.5: "#4f9bcb", -0.05: "#f4f4f2", 0.05: "#f4f4f2", 0.5: "#ec8a5c", 1.0: "#8f1024"}


@dataclass(frozen=True)
class Scale:
    title: str
    unit: str
    cool: float  # values beyond `cool` and `warm` share the end colours
    normal: float
    warm: float
    step: float
    decimals: int = 0
    signed: bool = False
    palette: tuple[tuple[float, str], ...] = tuple(_SPECTRUM.items())

    @cached_property
    def edges(self) -> NDArray[np.float64]:
        low, high = sorted([self.cool, self.warm])
        return np.linspace(low, high, round((high - low) / self.step) + 1)

    @cached_property
    def middles(self) -> NDArray[np.float64]:
        """A value for each band, the two open-ended ones included."""
        return np.append(self.edges, self.edges[-1] + self.step) - self.step / 2

    @cached_property
    def colours(self) -> tuple[str, ...]:
        offset = self.middles - self.normal
        warmth = np.maximum(offset / (self.warm - self.normal), 0) - np.maximum(offset / (self.cool - self.normal), 0)
        places = [place for place, _ in self.palette]
        channels = np.array([list(bytes.fromhex(colour[1:])) for _, colour in self.palette]).T
        mixed = np.array([np.interp(warmth, places, channel) for channel in channels]).T
        return tuple(f"#{bytes(rgb).hex()}" for rgb in mixed.round().astype(np.uint8))

    def band(self, values: ArrayLike) -> NDArray[np.intp]:
        """The index into `colours`."""
        return np.searchsorted(self.edges, values)


_FRONT_POWER = Scale("", "D", cool=30, normal=42.75, warm=69, step=1.5, decimals=1)
_BACK_POWER = Scale("", "D", cool=-4.2, normal=-6.15, warm=-11.4, step=0.3, decimals=1)
_ELEVATION = Scale("", "µm", cool=-70, normal=0, warm=70, step=5, signed=True, palette=tuple(_REDS_LAST.items()))

SCALES = {
    "axial_front_d": replace(_FRONT_POWER, title="Axial curvature, front"),
    "elevation_front_um": replace(_ELEVATION, title="Elevation, front"),
    "thickness_um": Scale("Thickness", "µm", cool=780, normal=550, warm=300, step=20),
    "elevation_back_um": replace(_ELEVATION, title="Elevation, back"),
    "epithelium_um": Scale("Epithelium", "µm", cool=76, normal=53, warm=28, step=2),
    "tangential_front_d": replace(_FRONT_POWER, title="Tangential curvature, front"),
    "gaussian_front_d": replace(_FRONT_POWER, title="Gaussian curvature, front"),
    "axial_back_d": replace(_BACK_POWER, title="Axial curvature, back"),
    "tangential_back_d": replace(_BACK_POWER, title="Tangential curvature, back"),
    "gaussian_back_d": replace(_BACK_POWER, title="Gaussian curvature, back"),
}


def _change(title: str, unit: str, step: float, decimals: int = 0) -> Scale:
    """Ten steps each way; a negative `step` makes a fall warm."""
    return Scale(title, unit, -10 * step, 0, 10 * step, abs(step), decimals, True, tuple(_DIVERGING.items()))


CHANGE_SCALES = {
    "axial_front_d": _change("Change in axial curvature", "D", 0.5, decimals=1),
    "elevation_front_um": _change("Change in front elevation", "µm", 3),
    "thickness_um": _change("Change in thickness", "µm", -5),
    "elevation_back_um": _change("Change in back elevation", "µm", 5),
}
