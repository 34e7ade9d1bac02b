"""Short ways to write an eye's visits."""

import datetime

from kerato.assessment.follow_up import follow_patient
from kerato.clinical.intervals import add_months
from kerato.domain.eye import Eye
from kerato.domain.visit import Clinical, Visit

START = datetime.date(2010, 1, 15)
TODAY = datetime.date(2026, 1, 1)
ADULT = datetime.date(1970, 6, 1)
_FIELDS = Visit.__dataclass_fields__


def month(count):
    return add_months(START, count)


def visit(when, kmax, **facts):
    """`when` is a date or months from START. A fact is a field of Visit or Clinical, or else a measure."""
    fields = {"source": f"{when}:{kmax}", "patient": "A", "eye": Eye.OD, "device": "pentacam", "birth_date": ADULT}
    fields |= {name: facts.pop(name) for name in list(facts) if name in _FIELDS}
    clinical = Clinical(**{name: facts.pop(name) for name in list(facts) if name in Clinical.__dataclass_fields__})
    measures = facts if kmax is None else {"kmax_d": kmax, **facts}
    return Visit(date=month(when) if isinstance(when, int) else when, measures=measures, clinical=clinical, **fields)


def series(kmax_by_month, **facts):
    return [visit(when, kmax, **facts) for when, kmax in kmax_by_month.items()]


def follow(visits, **options):
    (eye,) = follow_patient(visits, **{"today": TODAY, **options}).eyes
    return eye


def codes(eye):
    return [reason.code for reason in eye.reasons]


def left_out(eye):
    return [(out.visit.measures.get("kmax_d"), out.reason.code) for out in eye.left_out]
