"""Simulated patients with their exports, and the truth about each."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerato.domain.catalogue import TRUTH_PREFIX
from kerato.domain.dates import YEAR_DAYS
from kerato.domain.device import Device
from kerato.domain.eye import Eye, Sex
from kerato.domain.scan import Identity, ScanFile
from kerato.geometry.keratometry import kmax
from kerato.simulate.corneas import random_shape, rescanned, with_kmax
from kerato.simulate.exports import Sitting, export_files

# Right and left eye. Patients take these in turn, so that the first few already show every stage.
_PAIRS = (
    ("moderate", "subclinical"),
    ("healthy", "healthy"),
    ("early", "advanced"),
    ("healthy", "healthy"),
    ("subclinical", "early"),
)
_CDVA = {"healthy": (1.0, 1.2), "subclinical": (1.0,), "early": (0.8, 0.9, 1.0), "moderate": (0.5, 0.6, 0.7)}
_ADVANCED_CDVA = (0.2, 0.3, 0.4)
_FIRST_DAY = datetime.date(2021, 1, 4)
_DAYS_BETWEEN_VISITS = 182
_PROGRESSING_SHARE = 0.4
_TRUTHS = (
    *("k1_d", "k2_d", "kmax_d", "kmax_x_mm", "kmax_y_mm", "i_s_d", "q_front_8mm", "central_um", "thinnest_um"),
    *("thinnest_x_mm", "thinnest_y_mm", "thinnest_deviation_back_mm", "volume_mm3", "area_front_mm2", "area_back_mm2"),
)


@dataclass(frozen=True)
class SimulatedExam:
    files: list[ScanFile]
    row: dict[str, Any]  # who and when, and the truth about the surfaces that were exported


def patient_exams(device: Device, visits: int, seed: int, index: int) -> list[SimulatedExam]:
    """A patient is the same whatever the device, and however many others are made."""
    rng = np.random.default_rng([seed, index])
    first_day = _FIRST_DAY + datetime.timedelta(int(rng.integers(365)))
    birth_date = first_day - datetime.timedelta(int(rng.integers(14 * 365, 45 * 365)))
    patient, sex = f"SIM-{index + 1:04d}", Sex.MALE if rng.random() < 0.6 else Sex.FEMALE
    exams = []
    for eye, stage, stream in zip(Eye, _PAIRS[index % len(_PAIRS)], rng.spawn(2), strict=True):
        shape, cdva = random_shape(stream, eye, stage), float(stream.choice(_CDVA.get(stage, _ADVANCED_CDVA)))
        has_cone = stage not in ("healthy", "subclinical")
        rate = stream.uniform(1.2, 2.5) if has_cone and stream.random() < _PROGRESSING_SHARE else 0.0
        for visit in range(visits):
            days = visit * _DAYS_BETWEEN_VISITS
            grown = with_kmax(shape, kmax(shape.exact)[0] + rate * days / YEAR_DAYS)
            seen = rescanned(grown, stream)
            date, time = first_day + datetime.timedelta(days), datetime.time(9, 30 + (eye is Eye.OS))
            files = export_files(seen, device, Sitting(eye, patient, date, time, Identity(birth_date=birth_date), sex))
            measures = seen.truth()
            truth = {"stage": stage, "rate_d_per_year": rate, **{name: measures.get(name) for name in _TRUTHS}}
            who = {"file": files[0].name, "patient": patient, "eye": eye, "date": date, "device": device}
            history = {"birth_date": birth_date, "sex": sex, "keratoconus": has_cone, "cdva_decimal": cdva}
            row = {**who, **history, "simulated": True, **{TRUTH_PREFIX + name: truth[name] for name in truth}}
            exams.append(SimulatedExam(files, row))
    return exams
