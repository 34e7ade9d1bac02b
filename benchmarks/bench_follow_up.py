"""Follow-up, the cohort builder and the repeatability study. No other tool applies these rules, so there is no peer."""

import datetime
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import kerato
from benchmarks.timing import Timing, time_call, time_command
from kerato.assessment.follow_up import follow_patients
from kerato.domain.device import PENTACAM
from kerato.domain.phrases import counted
from kerato.readers.tables.visits import read_visits
from kerato.reports.follow_up.report import follow_up_html, follow_up_pdf
from kerato.studies.progression_cohort import label_eyes

TODAY = datetime.date.today()


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        for scale in (1, 10):
            yield from _clinic(Path(scratch, str(scale)), 1000 * scale, seed)
            yield from _repeatability(Path(scratch, str(scale)), 100 * scale, seed)
            yield from _reports(Path(scratch, str(scale)), scale, seed)


def _clinic(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    table, size = folder / "clinic.csv", f"{20 * patients:,} rows"
    kerato.simulate_visits(table, patients=patients, visits=10, repeats=1, seed=seed)
    yield time_call("Follow-up of a table", size, partial(kerato.follow_up, table), repeats=1)
    yield time_command("Follow-up of a table", size, "follow-up", table)
    yield time_command("Follow-up of a table, as JSON", size, "follow-up", table, "--json")
    visits = read_visits(table).visits
    yield time_call("Verdicts alone", size, partial(follow_patients, visits, today=TODAY), repeats=1)
    yield time_call("Progression cohort", size, partial(label_eyes, visits, device=PENTACAM), repeats=1)


def _repeatability(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    table, out, size = folder / "repeats.csv", folder / "noise", f"{2 * patients:,} eyes"
    kerato.simulate_visits(table, patients=patients, visits=1, repeats=3, seed=seed)
    study = partial(kerato.study_repeatability, table, device=PENTACAM, out=out, force=True)
    yield time_call("Repeatability study", size, study, repeats=2)
    options = ("--device", PENTACAM, "--out", out, "--force")
    yield time_command("Repeatability study", size, "study", "repeatability", table, *options)


def _reports(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    table, size = folder / "few.csv", counted(patients, "patient")
    kerato.simulate_visits(table, patients=patients, visits=10, seed=seed)
    yield time_command("Follow-up of a few patients", size, "follow-up", table)
    followed = kerato.follow_up(table).patients
    for kind, render in (("HTML", follow_up_html), ("PDF", follow_up_pdf)):
        task = f"Follow-up report, {kind}"
        yield time_call(task, size, partial(render, followed, today=TODAY))
        yield time_command(task, size, "follow-up", table, "--report", folder / f"report.{kind.lower()}")
