"""The assessment of one scan: what the terminal, JSON, tables, pages and PDFs all show."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from kerato import __version__
from kerato.assessment.scans.measured import Computed
from kerato.assessment.scans.warnings import doubts_kmax
from kerato.clinical.grades import Grades
from kerato.clinical.screening import Screening
from kerato.domain.device import Device
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.eye import Eye, Sex
from kerato.domain.files import as_text
from kerato.domain.scan import Identity
from kerato.domain.visit import Clinical, Origin, Visit
from kerato.geometry import Cornea

if TYPE_CHECKING:
    from kerato.models.score import Score

GIVEN = "given"  # the origin of what came from an option or the clinical table
ORIGINS_NOTE = "* Worked out by Kerato from the maps; not the vendor's index."
_ALWAYS_LISTED = ("age_years", "cdva_decimal")


@dataclass(frozen=True, slots=True)
class Assessment:
    source: str
    files: tuple[str, ...]
    patient: str | None
    identity: Identity = field(repr=False)
    sex: Sex | None
    date: datetime.date | None
    time: datetime.time | None
    device: Device
    eye: Eye
    simulated: bool
    flagged: bool | None
    quality: str
    computed: Computed  # ours, from the maps
    stated: Mapping[str, float]  # the device's
    given: Mapping[str, float]
    missing: Mapping[str, Note]  # why each computed value that is None is so
    coverage: Mapping[str, float | None]  # percent of the central 8 mm, front and back
    clinical: Clinical
    screening: Screening
    grades: Grades
    scores: tuple["Score", ...]
    warnings: tuple[Note, ...]
    labels: Mapping[str, str | float] = field(default_factory=dict)  # the clinical table's own columns
    cornea: Cornea | None = field(default=None, repr=False, compare=False)
    nameless_source: str | None = None  # where `source` holds the patient's name

    @property
    def measures(self) -> dict[str, float | None]:
        return best_measures(self.computed, self.stated, self.given)

    @property
    def origins(self) -> dict[str, str]:
        """Of each value of `measures` that is known."""
        return {
            name: Origin.DEVICE if name in self.stated else GIVEN if name in self.given else Origin.COMPUTED
            for name, value in self.measures.items()
            if value is not None
        }

    @property
    def file_name(self) -> str:
        """For people to read."""
        return as_text(PurePath(self.source).name)

    @property
    def shared_source(self) -> str:
        """For JSON and tables, which hold no names."""
        return as_text(self.nameless_source or self.source)

    def to_json(self) -> dict[str, Any]:
        names = ("patient", "date", "time", "device", "eye", "simulated", "flagged", "quality", "coverage")
        return {
            "source": self.shared_source,
            **{name: getattr(self, name) for name in names},
            "computed": self.computed.as_dict(),
            "measures": {**self.measures, "sex": self.sex},
            "origins": self.origins,
            "missing": self.missing,
            "screening": self.screening,
            "grades": self.grades,
            "scores": self.scores,
            "warnings": self.warnings,
            "kerato_version": __version__,
        }

    def to_row(self) -> dict[str, Any]:
        """A row of a table of visits, which the studies and follow-up can read back."""
        row = {
            "file": self.shared_source,
            **{name: getattr(self, name) for name in ("patient", "eye", "date", "time", "device", "sex", "simulated")},
            "quality": None if self.flagged is None else "flagged" if self.flagged else "ok",
            "screening_result": self.screening.result,
            "screening_signs": " ".join(sign.text for sign in self.screening.signs),
            "grade_retics": self.grades.retics,
            "grade_amsler_krumeich": self.grades.amsler_krumeich,
            "grade_abcd": self.grades.abcd.text,
            **{f"score_{score.model}": score.summary for score in self.scores},
            **{part.name: getattr(self.clinical, part.name) for part in fields(Clinical)},
            **self.measures,
            "computed": " ".join(self._ours()),
            "warnings": " ".join(note.text for note in self.warnings),
        }
        return row | {name: label for name, label in self.labels.items() if name not in row}

    def to_visit(self) -> Visit:
        if self.date is None:
            why = next((note.text for note in self.warnings if note.code == "ambiguous_date"), None)
            raise KeratoError(
                located("the scan has no date", file=self.source, remedy=why or "Give it with --clinical.")
            )
        return Visit(
            source=self.shared_source,
            patient=self.patient,
            eye=self.eye,
            date=self.date,
            device=self.device,
            measures={name: value for name, value in self.measures.items() if value is not None},
            computed=frozenset(self._ours()),
            time=self.time,
            birth_date=self.identity.birth_date,
            sex=self.sex,
            flagged=bool(self.flagged),
            clinical=self.clinical,
            simulated=self.simulated,
            unsure_fit=doubts_kmax(note.text for note in self.warnings),
        )

    def _ours(self) -> list[str]:
        return [name for name, origin in self.origins.items() if origin == Origin.COMPUTED]


def best_measures(
    computed: Computed, stated: Mapping[str, float], given: Mapping[str, float]
) -> dict[str, float | None]:
    """The device's value where the export states one, so that the screen agrees with its print-out."""
    return {**dict.fromkeys(_ALWAYS_LISTED), **given, **computed.as_dict(), **stated}
