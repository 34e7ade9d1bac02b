"""What became of each row."""

from collections import Counter
from dataclasses import dataclass

from kerato.domain.eye import Eye
from kerato.domain.phrases import counted
from kerato.domain.table import row_of

CAUSES = {
    "unreadable_row": "impossible or unreadable value",
    "other_device": "measured on another device",
    "no_patient": "no patient id",
    "no_outcome": "no outcome",
    "unknown_label": "outcome is not one of the levels",
    "further_level": "in a level that was not listed",
    "operated": "corneal surgery",
    "cross_linked": "cross-linked",
    "no_keratoconus": "no keratoconus",
    "missing_input": "missing predictor",
    "far_outside_training": "far outside the training range",
    "beyond_stages": "beyond the model's stages",
    "simulated_model": "real eye, simulated model",
    "training_patient": "the model was fitted on this patient",
    "same_patient": "another eye of the patient was drawn",
}


@dataclass(frozen=True)
class LeftOut:
    row: int
    code: str  # a key of CAUSES
    reason: str

    @classmethod
    def of(cls, key: int, two_eyes_a_row: bool, code: str, reason: str) -> "LeftOut":
        """`key` is an index of the table's frame."""
        side = f"{Eye.OS if key % 2 else Eye.OD}: " if two_eyes_a_row and code != "unreadable_row" else ""
        return cls(row_of(key, two_eyes_a_row), code, side + reason)


@dataclass(frozen=True)
class Account:
    """Each row given is either used or left out for one reason."""

    given: int
    used: int
    patients: int
    left_out: tuple[LeftOut, ...]
    unit: str = "row"  # or eye, where a row holds two

    @property
    def by_cause(self) -> list[tuple[str, int]]:
        counts = Counter(each.code for each in self.left_out)
        return [(text, counts[code]) for code, text in CAUSES.items() if code in counts]

    @property
    def sentence(self) -> str:
        causes = "; ".join(f"{text}: {count:,}" for text, count in self.by_cause)
        counts = f"Of {counted(self.given, self.unit)}, {self.used:,} used, {len(self.left_out):,} excluded"
        return f"{counts} ({causes})." if causes else f"{counts}."
