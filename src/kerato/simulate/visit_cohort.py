"""Patients with keratoconus under follow-up: two related eyes, several visits, device noise, and the truth."""

from typing import Any

import numpy as np
import pandas as pd

from kerato.clinical.limits import KMAX, SD_TO_LIMIT, limits_for
from kerato.domain.dates import YEAR_DAYS
from kerato.domain.device import Device, parse_device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex
from kerato.simulate.cohort_eyes import (
    LARGEST_CONE_D,
    MEAN_CONE_D,
    SD_CONE_D,
    TRAITS,
    Array,
    as_printed,
    check_rows,
    eye_measures,
    patient_ids,
    skewed,
)

MOST_VISITS, MOST_REPEATS = 40, 10
_LAST_VISITS_FROM = np.datetime64("2025-01-01")
_FELLOW_TRAITS, _FELLOW_CONES = 0.75, 0.5  # correlations between a patient's eyes
_MEAN_AGE_YEARS, _MEAN_KMAX_D = 26.0, 54.1
# Ferdi 2019: 0.8 D a year less for 10 years of age, and 1 D more for 5 D of Kmax.
_RATE_PER_YEAR_OF_AGE, _RATE_PER_DIOPTRE, _RATE_SD = -0.08, 0.2, 1.3
_TREATED_ABOVE_D_PER_YEAR, _TREATED_SHARE, _FLATTENING_D = 1.0, 0.6, 1.0
_FLAGGED_SHARE = 0.03

# The SD of one scan. Where the device has a published limit, the limit decides instead.
_NOISE_SD = {
    "sphere_d": 0.0,
    "cylinder_d": 0.0,
    "k1_d": 0.25,
    "k2_d": 0.3,
    "k1_back_d": 0.06,
    "k2_back_d": 0.07,
    "q_front_8mm": 0.05,
    "q_back_8mm": 0.07,
    "central_um": 5.0,
    "thinnest_um": 5.0,
    "i_s_d": 0.3,
    "csi_front_d": 0.15,
    "csi_back_d": 0.05,
    "higher_order_rms_um": 0.08,
    "coma_rms_um": 0.07,
    "spherical_aberration_um": 0.04,
    "volume_mm3": 0.25,
    "area_front_mm2": 0.02,
    "area_back_mm2": 0.04,
    "thinnest_deviation_back_mm": 0.06,
}
_ACUITY_SD_LOGMAR = 0.05


def visit_cohort(
    patients: int = 200, seed: int = 0, device: str = "pentacam", visits: int = 5, repeats: int = 2
) -> pd.DataFrame:
    """One row a scan. Each eye is scanned `repeats` times at the first visit, and once at each of the others."""
    for option, given, most in (("visits", visits, MOST_VISITS), ("repeats", repeats, MOST_REPEATS)):
        if not 1 <= given <= most:
            raise KeratoError(f"--{option} is {given}. Give 1 to {most}.")
    scans = visits + repeats - 1
    check_rows(patients, 2 * scans)
    rng = np.random.default_rng(seed)
    tomographer = parse_device(device)

    def paired(correlation: float, *leading: int) -> Array:
        shared = rng.standard_normal((*leading, patients)).repeat(2, axis=-1)
        return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.standard_normal(shared.shape)

    # For each patient.
    age_years = np.minimum(12 + skewed(rng.standard_normal(patients), _MEAN_AGE_YEARS - 12, 8), 65)
    sex = np.where(rng.random(patients) < 0.65, Sex.MALE.value, Sex.FEMALE.value)
    days = np.column_stack([np.zeros(patients, int), rng.integers(150, 300, (patients, visits - 1)).cumsum(axis=1)])
    first_visit = _LAST_VISITS_FROM + rng.integers(0, 365, patients) - days[:, -1]

    # For each eye.
    traits = paired(_FELLOW_TRAITS, TRAITS)
    first_cone_d = np.minimum(skewed(paired(_FELLOW_CONES), MEAN_CONE_D, SD_CONE_D), LARGEST_CONE_D - 5)
    steepness_d = eye_measures(traits, first_cone_d)[KMAX] - _MEAN_KMAX_D
    tendency = _RATE_PER_YEAR_OF_AGE * (age_years.repeat(2) - _MEAN_AGE_YEARS) + _RATE_PER_DIOPTRE * steepness_d
    rate = np.maximum(tendency + _RATE_SD * paired(_FELLOW_CONES), 0).round(3)
    treated_day = rng.integers(330, 800, 2 * patients)
    treated = (rate > _TREATED_ABOVE_D_PER_YEAR) & (rng.random(2 * patients) < _TREATED_SHARE)
    treated &= treated_day < days[:, -1].repeat(2)
    acuity_offset = 0.1 * paired(_FELLOW_CONES)

    # For each scan.
    eye, scan = np.divmod(np.arange(2 * patients * scans), scans)
    patient, visit = eye // 2, np.maximum(scan - repeats + 1, 0)
    day = days[patient, visit]
    since_treatment = np.where(treated[eye], np.maximum(day - treated_day[eye], 0), 0)
    grown_d = np.minimum(first_cone_d[eye] + rate[eye] * (day - since_treatment) / YEAR_DAYS, LARGEST_CONE_D)
    cone_d = np.maximum(grown_d - _FLATTENING_D * np.minimum(since_treatment / YEAR_DAYS, 1), 0)
    true = eye_measures(traits[:, eye], cone_d)
    noise_sd: dict[str, Any] = {**_NOISE_SD, **_published_noise_sd(tomographer, true[KMAX])}
    measured = {name: rng.normal(true[name], noise_sd[name]) for name in true if name in noise_sd}
    measured["central_um"] = np.maximum(measured["central_um"], measured["thinnest_um"])
    measured["km_d"] = (measured["k1_d"] + measured["k2_d"]) / 2
    acuity_noise = rng.normal(0, _ACUITY_SD_LOGMAR, (2 * patients, visits))[eye, visit]
    measured["cdva_decimal"] = 10 ** -np.maximum(0.022 * cone_d + acuity_offset[eye] + acuity_noise, -0.1)

    minute = rng.integers(8 * 60, 16 * 60, (patients, visits))[patient, visit]
    minute += 2 * np.where(visit == 0, scan, 0) + 2 * repeats * (eye % 2)
    who = {
        "patient": patient_ids(patients)[patient],
        "eye": np.array([Eye.OD.value, Eye.OS.value])[eye % 2],
        "date": first_visit[patient] + day,
        "time": minute.astype("timedelta64[m]"),
        "device": tomographer,
        "simulated": True,
        "birth_date": (first_visit - (age_years * YEAR_DAYS).astype(int))[patient],
        "sex": sex[patient],
        "diagnosis": "keratoconus",
        "cxl_date": np.where(treated, first_visit.repeat(2) + treated_day, np.datetime64("NaT"))[eye],
        "quality": np.where(rng.random(len(eye)) < _FLAGGED_SHARE, "flagged", "ok"),
    }
    growing = (since_treatment == 0) & (grown_d < LARGEST_CONE_D)
    truth = {
        "true_kmax_d": true[KMAX].round(3),
        "true_rate_d_per_year": np.where(growing, rate[eye], 0.0),
        "true_progressing": growing & (rate[eye] > 0),
        "true_noise_sd_d": np.round(noise_sd[KMAX], 4),
    }
    return pd.concat([pd.DataFrame(who), as_printed(measured), pd.DataFrame(truth)], axis="columns")


def _published_noise_sd(device: Device, kmax_d: Array) -> dict[str, Array]:
    levels, level_of_scan = np.unique(kmax_d.round(2), return_inverse=True)
    return {
        name: np.array([limit.at(level).value for level in levels.tolist()])[level_of_scan] / SD_TO_LIMIT
        for name, limit in limits_for(device).items()
    }
