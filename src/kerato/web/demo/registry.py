"""The rest of the demo's patients: two imported spreadsheets, large enough for each study on the records."""

import datetime

import numpy as np
import pandas as pd

from kerato.assessment.follow_up import Urgency
from kerato.domain.dates import YEAR_DAYS
from kerato.domain.device import PENTACAM
from kerato.domain.scan import ScanFile
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort
from kerato.web.demo.stories import FIRST_NAME
from kerato.web.imports.batches import receive
from kerato.web.imports.work import run_now
from kerato.web.records.actions import acknowledge
from kerato.web.records.models import Patient, User

_DAY = pd.Timedelta(days=1)


def import_registry(clinician: User, today: datetime.date, rng: np.random.Generator) -> None:
    for name, table in (("follow-up.csv", _followed(today, rng)), ("first-visits.csv", _seen_once(today, rng))):
        table = table.assign(last_name="Patient " + table["patient"].str.removeprefix("DEMO-"), first_name=FIRST_NAME)
        run_now(receive(clinician, name, [ScanFile(name, csv_bytes(table))], unattended=True, enrol=True))
    # So that the worklist opens with the patients who have maps.
    for patient in Patient.objects.filter(alert__lte=Urgency.NEW_CHILD).exclude(exam__has_maps=True):
        acknowledge(clinician, patient.pk, patient.version)


def _followed(today: datetime.date, rng: np.random.Generator) -> pd.DataFrame:
    """Most were last seen years ago. They are history, and the worklist leaves them alone."""
    table = visit_cohort(patients=70, seed=7, device=PENTACAM, visits=4)
    last = table.groupby("patient")["date"].max()
    days_ago = np.where(
        rng.random(len(last)) < 0.3, rng.integers(10, 300, len(last)), rng.integers(400, 2500, len(last))
    )
    shift = table["patient"].map(pd.Timestamp(today) - last - days_ago * _DAY)
    moved = {name: table[name] + shift for name in ("date", "birth_date", "cxl_date")}
    return table.assign(**moved, patient=_numbered(table, 101))


def _seen_once(today: datetime.date, rng: np.random.Generator) -> pd.DataFrame:
    table = staging_cohort(patients=110, seed=8, device=PENTACAM)
    date = pd.Timestamp(today) - pd.to_timedelta(rng.integers(400, 3000, len(table)), unit="D")
    born = date - pd.to_timedelta((table.pop("age_years").to_numpy() * YEAR_DAYS + 100).round(), unit="D")
    return table.assign(
        date=date, birth_date=born, keratoconus=table.pop("grade") != "healthy", patient=_numbered(table, 201)
    )


def _numbered(table: pd.DataFrame, first: int) -> list[str]:
    return [f"DEMO-{first + code}" for code in pd.factorize(table["patient"])[0]]
