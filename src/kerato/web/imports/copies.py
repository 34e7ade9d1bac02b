"""One scan that is exported twice, with another id, date of birth, eye or date the second time.

Its fingerprint covers those facts, so the copies are known by their heights. Only one of them may be in a record.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import QuerySet

from kerato.web.imports.repeats import WHOSE
from kerato.web.records.bulk import among
from kerato.web.records.models import Exam

_LABELS = ("id", "date of birth", "eye", "date")
Claim = tuple[Any, ...]  # whose a scan is said to be, in the order of WHOSE


def copies_of(exams: Sequence[Exam]) -> QuerySet[Exam]:
    """The other exports of these scans, in records or in the inbox."""
    if not (scans := [exam for exam in exams if exam.heights]):
        return Exam.objects.none()
    found = Exam.objects.filter(heights__in=among(x.heights for x in scans)).exclude(pk__in=among(x.pk for x in scans))
    # Asking for the two other states would let SQLite go by their index, through every exam.
    return found.exclude(state__in=(Exam.State.PREVIEW, Exam.State.DISCARDED))


class Copies:
    """Judges arriving scans against the stored ones, and against those that arrived before them."""

    def __init__(self) -> None:
        self._stored: Mapping[str, Exam] = {}
        self._by_heights: dict[str | None, list[Exam]] = {}
        self._filed_now: dict[str | None, tuple[str, list[Claim]]] = {}

    def load(self, stored: Mapping[str, Exam]) -> "Copies":
        self._stored, self._by_heights = stored, defaultdict(list)
        for exam in stored.values():
            self._by_heights[exam.heights].append(exam)
        return self

    def filed(self, scan: Exam) -> None:
        self._filed_now[scan.heights] = scan.fingerprint, [_claim(scan)]

    def settle(self, scan: Exam, in_doubt: bool) -> str:
        """Returns why the scan must wait, if a record holds it under other facts.

        Otherwise it takes the fingerprint of the copy that it repeats or corrects, and counts as that one from then on.
        """
        others = [copy for copy in self._by_heights[scan.heights] if copy.fingerprint != scan.fingerprint]
        filed = [(copy.fingerprint, _claims(copy)) for copy in others if copy.patient_id]
        filed += [now for now in [self._filed_now.get(scan.heights)] if now and now[0] != scan.fingerprint]
        for _, claims in filed:
            if differing := _differing(scan, claims):
                return f"The same scan is in a patient's record with another {' and '.join(differing)}."
        waiting = (copy for copy in others if copy.state == Exam.State.INBOX)
        same = [key for key, _ in filed]
        same += [copy.fingerprint for copy in waiting if not (in_doubt and _differing(scan, [_claim(copy)]))]
        if same and scan.fingerprint not in self._stored:
            scan.fingerprint = same[0]
        return ""


def corrects(scan: Exam, waiting: Exam, in_doubt: bool) -> bool:
    """Whether a scan says better whose it is than its copy in the inbox. One that must wait too may only add facts."""
    changed = [old for new, old in zip(_claim(scan), _claim(waiting), strict=True) if new != old]
    return bool(scan.has_maps and changed and not (in_doubt and any(changed)))


def _claim(exam: Exam) -> Claim:
    return tuple(getattr(exam, name) for name in WHOSE)


def _claims(filed: Exam) -> list[Claim]:
    """A person may have filed it under other facts than its own."""
    assert filed.patient
    return [_claim(filed), *((*identity, None, None) for identity in filed.patient.identities())]


def _differing(scan: Exam, claims: Iterable[Claim]) -> list[str]:
    facts = zip(_LABELS, _claim(scan), zip(*claims, strict=True), strict=True)
    return [label for label, stated, known in facts if stated and any(known) and stated not in known]
