"""Which scans count as repeats of each other."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence

from kerato.assessment.follow_up import history
from kerato.clinical.limits import (
    KMAX,
)
from kerato.clinical.progression import SETTLING_MONTHS, comparable
from kerato.domain.device import Device
from kerato.domain.errors import Note
from kerato.domain.visit import Visit

# Not the scanner's work: a table usually copies these from one repeat to the next.
NOT_SCANNED = frozenset(
    {"age_years", "cdva_decimal", "udva_decimal", "lens_acuity_decimal"}
    | {"sphere_d", "cylinder_d", "refraction_axis_deg", "placido_coverage_percent"}
    | {"spherical_equivalent_d", "endothelial_cells_per_mm2"}
)
_COPY_MEASURES = 4  # two true repeats may agree in a few rounded values, but not in so many

_NO_ID = Note("no_patient_id", "no patient id")
_OTHER_DEVICE = Note("other_device", "on another device")
_UNUSABLE = Note("unusable", "rejected, or without a Kmax")
_FLAGGED = Note("flagged", "flagged by the device")
_SETTLING = Note("after_treatment", f"within {SETTLING_MONTHS} months of a treatment")
_COPY = Note("duplicate", "a copy of another scan")
_ALONE = Note("not_repeated", "not repeated")


def sets_of_repeats(
    visits: Sequence[Visit], device: Device, within_days: int, left_out: Counter[Note]
) -> Iterator[list[Visit]]:
    eyes = history.by_eye(visit for visit in visits if visit.patient)
    left_out.update(_NO_ID for visit in visits if not visit.patient)
    window = datetime.timedelta(within_days)
    for key in sorted(eyes):
        treatments = history.treatments_of(eyes[key])
        sets: list[list[Visit]] = []
        for visit in eyes[key]:
            if visit.device != device:
                left_out[_OTHER_DEVICE] += 1
            elif history.unusable(visit):
                left_out[_UNUSABLE] += 1
            elif history.is_flagged(visit):
                left_out[_FLAGGED] += 1
            elif any(each.unsettles(visit.date) for each in treatments):
                left_out[_SETTLING] += 1
            elif not sets or visit.date - sets[-1][0].date > window:
                sets.append([visit])
            elif any(_is_copy(visit, other) for other in sets[-1]):
                left_out[_COPY] += 1
            else:
                sets[-1].append(visit)
        left_out.update(_ALONE for scans in sets if len(scans) == 1)
        yield from (scans for scans in sets if len(scans) > 1)


def _is_copy(visit: Visit, other: Visit) -> bool:
    """A copy would pass for perfect agreement, and make the limit too small."""
    if visit.date != other.date or visit.measures[KMAX] != other.measures[KMAX]:
        return False
    shared = [name for name in visit.measures.keys() - NOT_SCANNED if comparable(name, visit, other)]
    timed = visit.time == other.time and visit.time not in (None, datetime.time.min)  # midnight stands for no time
    equal = all(visit.measures[name] == other.measures[name] for name in shared)
    return equal and (timed or len(shared) >= _COPY_MEASURES)
