"""Small simulated inputs for the web tests."""

import datetime
from functools import cache

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from kerato.domain.device import PENTACAM
from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import Identity, ScanFile
from kerato.domain.visit import Visit
from kerato.simulate.corneas import random_shape
from kerato.simulate.exports import Sitting, export_files
from kerato.web.imports.batches import receive
from kerato.web.imports.exams import row_exam
from kerato.web.imports.filing import file_exams
from kerato.web.imports.work import run_now
from kerato.web.records.models import Import, Patient
from tests.web.running import PASSWORD

__all__ = ["BORN", "PASSWORD", "TODAY", "add_history", "days_ago", "import_now", "scan_files", "uploads"]

TODAY = datetime.date.today()
BORN = datetime.date(1990, 5, 17)


def days_ago(days):
    return TODAY - datetime.timedelta(days)


@transaction.atomic
def add_history(number, kmax, *, eye=Eye.OD, last=TODAY, born=BORN, name=("Testsurname", "Testgiven"), **visit):
    """A patient with a Pentacam row each year, ending on `last`."""
    batch = Import.objects.create(title="Rows", stage=Import.Stage.CONFIRMED, state=Import.State.DONE)
    exams = []
    for years, kmax_d in enumerate(reversed(kmax)):
        date = last - datetime.timedelta(365 * years)
        measures = {"kmax_d": kmax_d, "km_d": kmax_d - 4, "thinnest_um": 480.0}
        row = Visit("row", number, Eye(eye), date, PENTACAM, measures, birth_date=born, sex=Sex.FEMALE, **visit)
        exams.append(row_exam(row, *name))
        exams[-1].batch = batch
        exams[-1].save()
    file_exams(batch, exams)
    return Patient.objects.get(number=number)


@cache
def scan_files(number="S-1", *, eye=Eye.OD, date=TODAY, born=BORN, device=PENTACAM, stage="moderate"):
    sitting = Sitting(eye, number, date, datetime.time(9, 30), Identity("Testsurname", "Testgiven", born), Sex.FEMALE)
    return tuple(export_files(random_shape(np.random.default_rng(1), eye, stage), device, sitting))


def uploads(files):
    return [SimpleUploadedFile(file.name, file.content) for file in files]


def import_now(*files, **answers):
    """Import without a preview. A string is the text of a CSV file."""
    given = [ScanFile("table.csv", file.encode()) if isinstance(file, str) else file for file in files]
    batch = receive(None, "Test", given, unattended=True, **answers)
    run_now(batch)
    assert batch.state == Import.State.DONE, batch.error
    return batch
