"""Follow-up in the terminal, as plain lines: a table that wraps cannot be searched or paged."""

import datetime
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from kerato.assessment.follow_up import EyeFollowUp
from kerato.clinical.progression import Verdict
from kerato.domain.dates import show_date
from kerato.domain.phrases import counted

_LISTED_DATES = 4


def show_eyes(eyes: Sequence[EyeFollowUp], today: datetime.date) -> None:
    counts = Counter(eye.verdict for eye in eyes)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])
    count = counted(len(eyes), "simulated eye" if any(eye.simulated for eye in eyes) else "eye")
    overdue = sum(eye.overdue for eye in eyes)
    print(f"{count} as of {show_date(today)}: {tally}; {overdue:,} overdue. Most urgent first.")
    for eye in eyes:
        sys.stdout.write("\n" + "\n  ".join(_lines(eye)) + "\n")


def _lines(eye: EyeFollowUp) -> Iterator[str]:
    due = f". Next visit {show_date(eye.next_visit)}{', OVERDUE' * eye.overdue}" if eye.next_visit else ""
    yield f"{eye.patient or eye.visits[0].source} {eye.eye}: {eye.headline}{due}"
    yield from (reason.text for reason in eye.reasons)
    dates = defaultdict(list)
    for out in eye.left_out:
        dates[out.reason.text].append(out.visit.date)
    for reason, days in dates.items():
        few = len(days) <= _LISTED_DATES
        when = ", ".join(map(show_date, days)) if few else f"{len(days)} scans up to {show_date(days[-1])}"
        yield f"Left out ({when}): {reason}"
