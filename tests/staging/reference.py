"""R's answers, and the data sets behind them."""

import json

import numpy as np
import pandas as pd

from kerato.stats.ordinal.inputs import encode

BLOCKS = [
    ("housing", "full"),
    *((name, block) for name in ("pbc", "emklas_sim") for block in ("full", "final", "small")),
    ("wine", "full"),
    ("wine", "small"),
]


def load(shared_data, name):
    answers = json.loads((shared_data / "reference" / f"{name}.json").read_text(encoding="utf-8"))
    factors = dict(answers["factor_levels"])
    frame = pd.read_csv(
        shared_data / "reference" / f"{name}.csv", dtype=dict.fromkeys([answers["outcome"], *factors], str)
    )
    for column, levels in factors.items():
        frame[column] = pd.Categorical(frame[column], levels)
    y = pd.Categorical(frame.pop(answers["outcome"]), answers["levels"], ordered=True)
    return answers, frame, y


def block(shared_data, name, which):
    answers, frame, y = load(shared_data, name)
    _, design, classes, codes = encode(frame[answers[which]["terms"]], y, None)
    return answers[which], design, codes, tuple(classes)


def design_of(x):
    return encode(x, np.arange(len(x)) % 2, None)[1]


def simulate(rng, rows, slopes, cuts=(-1, 1)):
    x = rng.normal(size=(rows, len(slopes)))
    return x, np.digitize(x @ np.array(slopes, float) + rng.logistic(size=rows), cuts)
