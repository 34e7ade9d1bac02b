"""Follow-up, the cohort builder and the repeatability study. No other tool applies these rules, so there is no peer."""

import datetime
import tempfile
from collections.abc import Iterator
from pathlib import Path

import kerato
from benchmarks.timing import Timing, best_seconds, time_command
from kerato.assessment.follow_up import follow_patient, follow_patients
from kerato.domain.device import PENTACAM
from kerato.readers.tables.visits import read_visits
from kerato.reports.follow_up.report import follow_up_html, follow_up_pdf
from kerato.studies.progression_cohort import label_eyes

TODAY = datetime.date.today()


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        for patients in (1_000, 10_000):
            yield from _cohort(Path(scratch), patients, seed)
        yield from _one_patient(Path(scratch), seed)


def _cohort(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    table, size = folder / f"{patients}.csv", f"{patients:,} patients, {20 * patients:,} rows"
    kerato.simulate_visits(table, patients=patients, visits=10, repeats=1, seed=seed)
    yield time_command("Follow-up of a table, as JSON", size, "follow-up", table, "--json")
    yield time_command("Follow-up of a table, as text", size, "follow-up", table)
    visits = read_visits(table).visits
    yield Timing("Verdicts", "Python", size, best_seconds(lambda: follow_patients(visits, today=TODAY), 2))
    yield Timing("Progression cohort", "Python", size, best_seconds(lambda: label_eyes(visits, device=PENTACAM), 2))

    repeats, out = folder / f"repeats-{patients}.csv", folder / f"limits-{patients}"
    kerato.simulate_visits(repeats, patients=patients // 10, visits=1, repeats=3, seed=seed)
    study = ("study", "repeatability", repeats, "--device", PENTACAM, "--out", out)
    yield time_command("Repeatability study", f"{patients // 5:,} eyes, 3 scans each", *study)


def _one_patient(folder: Path, seed: int) -> Iterator[Timing]:
    table, size = folder / "one.csv", "1 patient, 10 visits"
    kerato.simulate_visits(table, patients=1, visits=10, seed=seed)
    yield time_command("Follow-up of a table, as text", size, "follow-up", table)
    visits = read_visits(table).visits
    yield Timing("Verdicts", "Python", size, best_seconds(lambda: follow_patient(visits, today=TODAY)))
    patients = follow_patients(visits, today=TODAY)
    yield Timing("Follow-up report, HTML", "Python", size, best_seconds(lambda: follow_up_html(patients, today=TODAY)))
    yield Timing("Follow-up report, PDF", "Python", size, best_seconds(lambda: follow_up_pdf(patients, today=TODAY)))
