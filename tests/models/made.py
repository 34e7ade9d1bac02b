"""Small models and tables with known answers."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from kerato.models.card import Card, Performance
from kerato.models.file import new_model, parse_model
from kerato.models.inputs import Input
from kerato.models.ordinal import OrdinalParameters

DATA = Path(__file__).with_name("data")
EYE = {"age_years": 40, "cdva_decimal": 0.9, "kmax_d": 48, "thinnest_x_mm": 0.5}
INPUTS = (
    Input(name="age_years", unit="years", low=15, high=75, typical=30),
    Input(name="sex", levels=("f", "m")),
    Input(name="cdva_decimal", low=0.6, high=1.5, typical=1),
    Input(name="kmax_d", unit="D", low=40, high=62, typical=46),
    Input(name="thinnest_x_mm", unit="mm", low=-1, high=2, typical=0.5),
)
BETA = {"age_years": -0.02, "sex=m": 0.3, "cdva_decimal": -4, "kmax_d": 0.5, "thinnest_x_mm": 1}
THRESHOLDS = (19.4, 22.9)


def card(auc_low=0.8, **fields):
    record = Performance(device="sirius", auc=0.9, auc_low=auc_low, auc_high=0.95)
    return Card(**{"origin": "Made up.", "simulated": False, "performance": (record,), **fields})


def staging_model(covariance=None, **fields):
    parameters = OrdinalParameters(thresholds=THRESHOLDS, coefficients=BETA, covariance=covariance)
    return new_model("made", card(**fields), ("healthy", "early", "mild"), INPUTS, parameters)


def risk_model():
    """logit(risk) = (Kmax - 50) / 5, and high above 0.4."""
    return parse_model((DATA / "risk-format-1.json").read_bytes(), "risk")


def template():
    page = Path(__file__).parents[2] / "docs" / "models.md"
    return json.loads(re.search(r"```json\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)[1])


def labelled_eyes(patients=100, seed=0):
    """Both eyes of each patient, with grades drawn from the staging model itself."""
    rng = np.random.default_rng(seed)
    size = 2 * patients
    frame = pd.DataFrame(
        {
            "patient": np.repeat([f"P{number}" for number in range(patients)], 2),
            "eye": ["OD", "OS"] * patients,
            "sex": np.repeat(rng.choice(["f", "m"], patients), 2),
            "age_years": np.repeat(rng.integers(15, 70, patients), 2),
            "cdva_decimal": rng.uniform(0.6, 1.2, size).round(2),
            "kmax_d": rng.uniform(41, 58, size).round(2),
            "thinnest_x_mm": rng.uniform(-1, 1, size).round(2),
        }
    )
    temporal = np.where(frame.eye == "OD", -1, 1) * frame.thinnest_x_mm
    latent = -0.02 * frame.age_years + 0.3 * (frame.sex == "m") - 4 * frame.cdva_decimal + 0.5 * frame.kmax_d + temporal
    stage = np.searchsorted(THRESHOLDS, latent + rng.logistic(size=size))
    return frame.assign(grade=np.array(["healthy", "early", "mild"])[stage])
