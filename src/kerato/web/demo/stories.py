"""A few simulated patients with maps, each of whom shows one thing that the clinic must get right."""

import datetime
from dataclasses import dataclass

import numpy as np

from kerato.domain.device import PENTACAM
from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import Identity, ScanFile
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.simulate.corneas import random_shape, with_kmax
from kerato.simulate.exports import Sitting, export_files
from kerato.web.imports.direct import read_scans, store_scans
from kerato.web.records import actions
from kerato.web.records.models import Entry, Patient, Treatment, User

FIRST_NAME = "Demo"
_MONTH = datetime.timedelta(days=30.5)


@dataclass(frozen=True)
class Course:
    stage: str
    kmax_d: tuple[float, ...]  # at each visit
    cdva_decimal: tuple[float, ...]
    cxl_months_ago: float | None = None
    flagged_last: bool = False


@dataclass(frozen=True)
class Story:
    last_name: str
    sex: Sex
    age_years: float
    months_ago: tuple[float, ...]
    right: Course
    left: Course
    note: str
    enrolled: bool = True


STORIES = (
    Story(
        "Alpha", Sex.MALE, 21.4, (24.2, 12.2, 6.1, 0.2),
        Course("moderate", (51.4, 52.3, 53.4, 54.8), (0.9, 0.8, 0.7, 0.6)),
        Course("early", (47.5, 47.6, 47.4, 47.7), (1.0, 1.0, 1.0, 1.0)),
        "Rubs his eyes in the hay fever season. Says the right eye has worsened at night.",
    ),
    Story(
        "Beta", Sex.FEMALE, 14.6, (0.1,),
        Course("subclinical", (45.2,), (1.0,)), Course("early", (49.3,), (0.9,)),
        "Referred by her optometrist for rising astigmatism.", enrolled=False,
    ),
    Story(
        "Gamma", Sex.FEMALE, 29.2, (12.6, 0.5),
        Course("early", (48.2, 48.3), (0.9, 0.9)), Course("moderate", (53.0, 54.9), (0.7, 0.6), flagged_last=True),
        "Blinked during the scan of the left eye.",
    ),
    Story(
        "Delta", Sex.MALE, 26.8, (25, 13, 1),
        Course("advanced", (58.6, 57.5, 57.2), (0.4, 0.5, 0.5), cxl_months_ago=24),
        Course("early", (48.4, 48.5, 48.3), (0.9, 0.9, 0.9)),
        "Content with a scleral lens on the right.",
    ),
    Story(
        "Epsilon", Sex.FEMALE, 38.1, (29, 16),
        Course("moderate", (52.1, 52.4), (0.7, 0.7)), Course("early", (47.9, 47.8), (1.0, 0.9)),
        "Missed her last appointment.",
    ),
    Story(
        "Zeta", Sex.MALE, 31.5, (0.4,),
        Course("healthy", (43.9,), (1.2,)), Course("healthy", (44.1,), (1.2,)),
        "Screened because his brother has keratoconus.", enrolled=False,
    ),
)  # fmt: skip


def tell_stories(clinician: User, today: datetime.date) -> None:
    numbers = [f"DEMO-{index:03d}" for index in range(1, len(STORIES) + 1)]
    files = [file for number, story in zip(numbers, STORIES, strict=True) for file in _exports(number, story, today)]
    # Typed into the tomographer with a wrong birth date, and so bound for the inbox.
    files += export_files(
        random_shape(np.random.default_rng(0), Eye.OD),
        PENTACAM,
        Sitting(
            Eye.OD, numbers[-1], today, identity=Identity(STORIES[-1].last_name, FIRST_NAME, datetime.date(2000, 1, 1))
        ),
    )
    store_scans(None, "Simulated Pentacam scans", read_scans(files, ClinicalRecord()))
    for number, story in zip(numbers, STORIES, strict=True):
        patient = Patient.objects.get(number=number)
        actions.add_entries(clinician, patient.pk, patient.version, _entries(story, today))
        if story.enrolled:
            actions.enrol(clinician, patient.pk, patient.version + 1)


def _exports(number: str, story: Story, today: datetime.date) -> list[ScanFile]:
    identity = Identity(story.last_name, FIRST_NAME, today - 12 * story.age_years * _MONTH)
    rng, files = np.random.default_rng(list(number.encode())), []
    for minute, (eye, course) in enumerate(zip(Eye, (story.right, story.left), strict=True)):
        shape = random_shape(rng, eye, course.stage)
        for months, kmax_d in zip(story.months_ago, course.kmax_d, strict=True):
            flagged = course.flagged_last and months == story.months_ago[-1]
            sitting = Sitting(
                eye, number, today - months * _MONTH, datetime.time(9, 30 + minute), identity, story.sex, flagged
            )
            files += export_files(with_kmax(shape, kmax_d), PENTACAM, sitting, eyelid_mm=3.4 if flagged else None)
    return files


def _entries(story: Story, today: datetime.date) -> list[Entry]:
    entries = [Entry(date=today - story.months_ago[-1] * _MONTH, note=story.note)]
    for eye, course in zip(Eye, (story.right, story.left), strict=True):
        for visit, (months, cdva) in enumerate(zip(story.months_ago, course.cdva_decimal, strict=True)):
            diagnosis = {} if visit or course.stage == "subclinical" else {"keratoconus": course.stage != "healthy"}
            entries.append(
                Entry(eye=eye, date=today - months * _MONTH, measures={"cdva_decimal": cdva}, facts=diagnosis)
            )
        if course.cxl_months_ago:
            entries.append(Entry(eye=eye, date=today - course.cxl_months_ago * _MONTH, treatment=Treatment.CXL))
    return entries
