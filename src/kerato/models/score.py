"""What a model says of one eye."""

from dataclasses import dataclass

from kerato.domain.errors import Note
from kerato.domain.estimate import Estimate

UNCLEAR = "unclear"
SURE = 0.95  # EMKLAS calls an eye unclear when no stage reaches this


@dataclass(frozen=True, slots=True)
class Contribution:
    name: str
    label: str
    value: float | str  # as the model takes it: temporal is positive
    effect: float  # against a typical training eye; above 0 it points toward the last level


@dataclass(frozen=True, slots=True)
class Score:
    """Either probabilities or a reason."""

    model: str
    probabilities: dict[str, float] | None = None
    reason: Note | None = None
    call: str | None = None
    intervals: dict[str, tuple[float, float]] | None = None
    any_keratoconus: Estimate | None = None
    risk: float | None = None
    high_risk: bool | None = None
    contributions: tuple[Contribution, ...] = ()
    retics: str | None = None
    warnings: tuple[Note, ...] = ()
    row: int | None = None
    patient: str | None = None
    eye: str | None = None

    @property
    def summary(self) -> str:
        if self.probabilities is None:
            return f"No score. {self.reason.text if self.reason else ''}"
        if self.risk is not None:
            return f"12-month risk of progression {probability(self.risk)} ({'high' if self.high_risk else 'not high'})"
        parts = [f"{level_name(level)} {probability(chance)}" for level, chance in self.probabilities.items()]
        if len(parts) > 2 and self.any_keratoconus:
            parts.append(f"any keratoconus {probability(self.any_keratoconus.value)}")
        call = level_name(self.call or UNCLEAR)
        return f"{call}: {', '.join(parts)}{f'; RETICS {self.retics}' if self.retics else ''}"


def level_name(level: str) -> str:
    """A bare 0 or 1 would read as a score."""
    return f"level {level}" if level.isdigit() else level


def probability(share: float) -> str:
    """A model is never certain, so rounding must not make it look so."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"
