"""What no scan holds, and its joining with what the export says."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from kerato.clinical.screening import NOTHING_KNOWN
from kerato.domain.catalogue import MEASURES
from kerato.domain.dates import age_on
from kerato.domain.device import ORBSCAN, PENTACAM, PHOENIX, Device
from kerato.domain.errors import KeratoError, located
from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import ScanDetails
from kerato.domain.visit import Clinical

_SINGLE = {
    "eye": "the eye",
    "device": "the device",
    "patient": "the patient id",
    "date": "the date",
    "birth_date": "the date of birth",
    "sex": "the sex",
}


@dataclass(frozen=True)
class ScanFacts:
    eye: Eye | None = None
    device: Device | None = None
    patient: str | None = None
    date: datetime.date | None = None
    time: datetime.time | None = None
    birth_date: datetime.date | None = None
    sex: Sex | None = None
    measures: Mapping[str, float] = field(default_factory=dict)  # age, acuity, refraction and the like
    clinical: Clinical = NOTHING_KNOWN
    labels: Mapping[str, str | float] = field(default_factory=dict)  # the clinical table's own columns

    def __post_init__(self) -> None:
        for name, value in self.measures.items():
            if not (known := MEASURES[name]).low <= value <= known.high:
                raise KeratoError(f"{known.label} is {value:g}, but must be from {known.low:g} to {known.high:g}.")

    @classmethod
    def of(cls, scan: ScanDetails) -> "ScanFacts":
        return cls(scan.eye, scan.device, scan.patient, scan.date, scan.time, scan.identity.birth_date, scan.sex)

    def joined(self, given: "ScanFacts", source: str) -> "ScanFacts":
        """These facts, filled in from `given`. A contradiction is refused."""

        def refusal(what: str, known: object, said: object) -> KeratoError:
            problem = f"{what} is {known}, but {said} was given"
            return KeratoError(located(problem, file=source, remedy="Correct what you gave, or leave it out."))

        single = {}
        for name, words in _SINGLE.items():
            known, said = getattr(self, name), getattr(given, name)
            if name == "device" and known == PHOENIX and said not in (None, PENTACAM, ORBSCAN):
                known = said
            if known is not None and said is not None and known != said:
                raise refusal(words, *(("on file", "another") if name == "birth_date" else (known, said)))
            single[name] = known or said
        for name in self.measures.keys() & given.measures.keys():
            if abs(self.measures[name] - given.measures[name]) > (1 if name == "age_years" else 0.01):
                raise refusal(MEASURES[name].label, f"{self.measures[name]:g}", f"{given.measures[name]:g}")

        measures = {**given.measures, **self.measures}
        if single["date"] and single["birth_date"]:
            # Tenths of a year, since the exact age would give the birth date away.
            age = math.floor(10 * age_on(single["birth_date"], single["date"])) / 10
            if not 0 <= age <= MEASURES["age_years"].high:
                raise KeratoError(located(f"the dates of birth and of the scan give an age of {age:.0f}", file=source))
            if abs(measures.get("age_years", age) - age) > 1:
                raise refusal("the age by the date of birth", age, f"{measures['age_years']:g}")
            measures["age_years"] = age
        clinical = self.clinical if given.clinical == NOTHING_KNOWN else given.clinical
        labels = {**given.labels, **self.labels}
        return ScanFacts(**single, time=self.time or given.time, measures=measures, clinical=clinical, labels=labels)
