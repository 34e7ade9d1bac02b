"""A cohort like that of the EMKLAS paper: one eye a patient, three groups and 27 variables."""

import numpy as np
import pandas as pd

from kerato.domain.device import parse_device
from kerato.domain.eye import Eye, Sex
from kerato.simulate.cohort_eyes import (
    LARGEST_CONE_D,
    TRAITS,
    as_printed,
    check_rows,
    eye_measures,
    patient_ids,
    skewed,
)

GRADES = ("healthy", "early", "mild")
_PAPER_COUNTS = np.array([74, 61, 43])
_MALE_SHARE = np.array([0.57, 0.74, 0.65])
# These cones give the mean Q of the paper's worked examples: -0.48 and -0.75.
_CONE_D = np.array([0.0, 4.7, 9.2])
_CONE_RELATIVE_SD = 0.65
# RETICS grades by acuity. An acuity differs between two days, so the groups overlap in the one that is recorded.
_CDVA, _CDVA_SD = np.array([1.0, 0.97, 0.78]), np.array([0.09, 0.1, 0.13])
_LOWEST_CDVA = 0.6

_FROM_THE_EYE = (
    *("sphere_d", "cylinder_d", "total_rms_um", "higher_order_rms_um", "coma_rms_um", "astigmatism_rms_um"),
    *("spherical_aberration_um", "q_front_4_5mm", "q_front_8mm", "central_um", "thinnest_um", "kmax_d"),
    *("endothelial_cells_per_mm2", "volume_mm3", "area_front_mm2", "area_back_mm2", "area_total_mm2"),
    *("apex_deviation_front_mm", "apex_deviation_back_mm", "thinnest_deviation_front_mm"),
    *("thinnest_deviation_back_mm", "centre_of_mass_z_mm"),
)


def staging_cohort(patients: int = 178, seed: int = 0, device: str = "sirius") -> pd.DataFrame:
    check_rows(patients, 1)
    rng = np.random.default_rng(seed)
    edges = np.cumsum(_PAPER_COUNTS) / _PAPER_COUNTS.sum()
    grade = rng.permutation(np.searchsorted(edges, (np.arange(patients) + 0.5) / patients))
    cone_d = np.minimum(_CONE_D[grade] * skewed(rng.standard_normal(patients), 1, _CONE_RELATIVE_SD), LARGEST_CONE_D)
    eye = eye_measures(rng.standard_normal((TRAITS, patients)), cone_d)
    cdva = np.clip(np.round(rng.normal(_CDVA[grade], _CDVA_SD[grade]) * 20) / 20, _LOWEST_CDVA, 1.25)
    blur_d = np.hypot(eye["sphere_d"] + eye["cylinder_d"] / 2, eye["cylinder_d"] / 2)
    measures = {
        "age_years": np.clip(skewed(rng.standard_normal(patients), 38, 13), 15, 75),
        "cdva_decimal": cdva,
        "udva_decimal": np.maximum(cdva / (1 + blur_d * rng.lognormal(0, 0.5, patients)), 0.02),
        "refraction_axis_deg": rng.integers(0, 180, patients).astype(float),
        **{name: eye[name] for name in _FROM_THE_EYE},
    }
    who = {
        "patient": patient_ids(patients),
        "eye": rng.choice([Eye.OD.value, Eye.OS.value], patients),
        "device": parse_device(device),
        "simulated": True,
        "grade": np.array(GRADES)[grade],
        "sex": np.where(rng.random(patients) < _MALE_SHARE[grade], Sex.MALE.value, Sex.FEMALE.value),
    }
    return pd.concat([pd.DataFrame(who), as_printed(measures)], axis="columns")
