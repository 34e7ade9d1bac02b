"""Follow-up in the terminal, as plain lines: a table that wraps cannot be searched or paged."""

import datetime
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from kerato.assessment.follow_up import EyeFollowUp
from kerato.cli.console import print_json
from kerato.clinical.progression import Verdict
from kerato.domain.dates import show_date
from kerato.domain.plain import to_plain

_LISTED_DATES = 4
_MOST_INDENTED = 500


def print_eyes_json(eyes: Sequence[EyeFollowUp]) -> None:
    """A long list has an eye a line, from the encoder that is written in C: nobody reads so many."""
    if len(eyes) <= _MOST_INDENTED:
        print_json(eyes)
        return
    encode = json.JSONEncoder(default=to_plain, allow_nan=False, check_circular=False).encode
    for place, eye in enumerate(eyes):
        sys.stdout.write((",\n" if place else "[\n") + encode(eye.to_json()))
    sys.stdout.write("\n]\n")


def show_eyes(eyes: Sequence[EyeFollowUp], today: datetime.date) -> None:
    counts = Counter(eye.verdict for eye in eyes)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])
    kind = f"{'simulated ' * any(eye.simulated for eye in eyes)}eye{'s' * (len(eyes) != 1)}"
    overdue = sum(eye.overdue for eye in eyes)
    print(f"{len(eyes):,} {kind} as of {show_date(today)}: {tally}; {overdue:,} overdue. Most urgent first.")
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
