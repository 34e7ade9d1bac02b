"""What every simulated export needs beside the cornea."""

import datetime
import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import Grid, Identity

_REACH_MM = 5.2


@dataclass(frozen=True)
class Sitting:
    eye: Eye
    patient: str = "SIM-0001"
    date: datetime.date = datetime.date(2024, 1, 15)
    time: datetime.time = datetime.time(9, 30)
    identity: Identity = field(default_factory=Identity)
    sex: Sex | None = None
    flagged: bool = False

    @property
    def stem(self) -> str:
        """As the Pentacam names its files, with the id in place of the patient's names."""
        return f"{re.sub(r'[^A-Za-z0-9-]', '-', self.patient)}_Simulated_{self.eye}_{self.date:%d%m%Y}_{self.time:%H%M}"


class View:
    """The cells of a grid that the device sees."""

    def __init__(self, grid: Grid, eyelid_mm: float | None) -> None:
        x, y = grid.positions()
        self._seen = (np.hypot(x, y) <= _REACH_MM + 1e-9) & (y <= (np.inf if eyelid_mm is None else eyelid_mm))
        self.x, self.y = x[self._seen], y[self._seen]

    def spread(self, values: np.ndarray) -> np.ndarray:
        whole = np.full(self._seen.shape, np.nan)
        whole[self._seen] = values
        return whole

    def rows(self, values: np.ndarray, form: str, missing: str) -> list[str]:
        return (
            (_template(self._seen.tobytes(), self._seen.shape[1], form, missing) % tuple(values.tolist()))
            .replace("nan", missing)
            .split("\n")
        )


@lru_cache(maxsize=8)
def _template(seen: bytes, columns: int, form: str, missing: str) -> str:
    cells = [form if cell else missing for cell in seen]
    return "\n".join(";".join(cells[start : start + columns]) for start in range(0, len(cells), columns))
