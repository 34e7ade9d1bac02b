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
from benchmarks.timing import Timing, best_seconds, peak_mb, r_seconds, time_command
from kerato.models.file import BUILTIN_FOLDER, load_model
from kerato.models.scoring import score_eye
from kerato.stats.roc import auc_interval

MODEL = "emklas-demo"


def run(seed: int) -> Iterator[Timing]:
    for name in (MODEL, "progression-demo"):
        yield Timing("load and check a model", "Python", name, best_seconds(partial(_load, name)))
    model = load_model(MODEL)
    typical = {term.name: term.typical for term in model.inputs}
    one = partial(score_eye, model, typical, device=model.card.devices[0], sex="f", simulated=True)
    yield Timing("score one eye", "Python", "1 eye", best_seconds(lambda: [one() for _ in range(200)]) / 200)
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
    yield Timing("score a table", "Python", size, best_seconds(scoring), peak_mb=peak_mb(scoring))
    common = (table, "--model", MODEL, "--device", device)
    yield time_command("score a table", size, "score", *common, "--json")
    out = folder / f"validated-{patients}"
    validating = partial(kerato.validate, table, model=MODEL, device=device, outcome="grade", out=out, force=True)
    yield Timing("validate, with report", "Python", size, best_seconds(validating, repeats=2))
    yield time_command(
        "validate, with report", size, "validate", *common, "--outcome", "grade", "--out", out, "--force"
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
    fastest = min(peers, key=peers.__getitem__)
    seconds = best_seconds(partial(auc_interval, truth, score, np.arange(rows)))
    return Timing("AUC with 1,000 bootstraps", "Python", f"{rows:,} eyes", seconds, fastest, peers[fastest])
