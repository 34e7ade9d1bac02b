"""Scoring, validation and the AUC's interval."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

import kerato
from benchmarks.timing import Timing, best_seconds, r_seconds, time_call, time_command
from kerato.models.file import BUILTIN_FOLDER, load_model
from kerato.models.scoring import score_eye
from kerato.stats.roc import auc_interval

MODEL = "emklas-demo"


def run(seed: int) -> Iterator[Timing]:
    for name in (MODEL, "progression-demo"):
        yield time_call(f"Load and check {name}", "1 file", partial(_load, name))
    model = load_model(MODEL)
    typical = {term.name: term.typical for term in model.inputs}
    one = partial(score_eye, model, typical, device=model.card.devices[0], sex="f", simulated=True)
    for eyes in (100, 1000):
        yield time_call("Score eyes one at a time", f"{eyes:,} eyes", lambda eyes=eyes: [one() for _ in range(eyes)])
    with tempfile.TemporaryDirectory() as folder:
        for patients in (1000, 10_000):
            yield from _tables(Path(folder), patients, seed, model.card.devices[0])
            yield _interval(Path(folder), patients, seed)


def _load(name: str) -> None:
    load_model(BUILTIN_FOLDER / f"{name}.json")


def _tables(folder: Path, patients: int, seed: int, device: str) -> Iterator[Timing]:
    table = folder / f"{patients}.csv"
    kerato.simulate_staging(table, device=device, patients=patients, seed=seed)
    scoring = partial(kerato.score, table, model=MODEL, device=device)
    size = f"{len(scoring()):,} eyes"
    yield time_call("Score a table", size, scoring)
    yield time_call("Score a table, and list every score", size, lambda: list(scoring()))
    yield time_call("Score a table into a CSV file", size, partial(scoring, out=folder / "scores.csv", force=True))
    common = (table, "--model", MODEL, "--device", device)
    yield time_command("Score a table", size, "score", *common, "--json")
    out = folder / f"validated-{patients}"
    validating = partial(kerato.validate, table, model=MODEL, device=device, outcome="grade", out=out, force=True)
    yield time_call("Validate, with report", size, validating, repeats=2)
    yield time_command(
        "Validate, with report", size, "validate", *common, "--outcome", "grade", "--out", out, "--force"
    )


def _interval(folder: Path, rows: int, seed: int) -> Timing:
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.4
    score = truth + rng.normal(size=rows)
    pd.DataFrame({"truth": truth.astype(int), "score": score}).to_csv(folder / "auc.csv", index=False)
    in_scipy = partial(bootstrap, (truth, score), roc_auc_score, paired=True, n_resamples=1000, method="percentile")
    peers = {
        "SciPy with scikit-learn": best_seconds(in_scipy, repeats=1),
        **r_seconds(Path(__file__).with_name("models_auc.R"), folder / "auc.csv"),
    }
    ours = partial(auc_interval, truth, score, np.arange(rows))
    return time_call("AUC with 1,000 bootstraps", f"{rows:,} eyes", ours, peers)
