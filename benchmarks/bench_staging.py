"""The proportional-odds fit, selection and bootstrap beside R's polr, clm and lrm, and the whole staging study."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import Timing, r_seconds, time_call, time_command
from kerato.api.study_staging import study_staging
from kerato.simulate.staging_cohort import GRADES, staging_cohort
from kerato.stats import ProportionalOdds, backward_aic
from kerato.stats.ordinal.inputs import encode
from kerato.stats.resample import patient_weights
from kerato.studies.staging.bootstrap import replicates, summarise
from kerato.studies.staging.plan import PRESETS

PEERS = ("polr", "clm", "lrm")


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with threadpool_limits(1):
            yield from _beside_r(folder, seed)
            for patients in (178, 1780):
                yield from _studies(folder, patients, seed)


def _studies(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    table, size, eyes = folder / f"{patients}.csv", f"{patients:,} × 27", staging_cohort(patients, seed)
    eyes.to_csv(table, index=False)
    options = {"outcome": "grade", "levels": ",".join(GRADES), "device": "sirius"}
    study = partial(study_staging, table, out=folder / "study", force=True, jobs=1, **options)
    if patients < 1000:
        study(resamples=20)  # imports are not part of a call
    yield time_call("Whole staging study, one core", size, study, repeats=1)
    command = ("study", "staging", table, *(f"--{name}={value}" for name, value in options.items()), "--force")
    yield time_command("Whole staging study", size, *command, "--out", folder / "study")
    numbers = eyes.select_dtypes("number")
    eyes[numbers.columns] = numbers.mask(np.random.default_rng(seed).random(numbers.shape) < 0.05)
    eyes.to_csv(table, index=False)
    yield time_command("Whole staging study, 5% gaps", size, *command, "--out", folder / "study")


def _beside_r(folder: Path, seed: int) -> Iterator[Timing]:
    def timed(task: str, r_task: str, work: Callable, x: pd.DataFrame, y: np.ndarray, peers: tuple[str, ...]) -> Timing:
        theirs = {}
        if peers:
            x.assign(y=y).to_csv(folder / "peer.csv", index=False, float_format="%.8g")
            theirs = r_seconds(Path(__file__).with_name("staging_peers.R"), r_task, folder / "peer.csv", *peers)
        size = f"{len(x):,} × {x.shape[1]}"
        return time_call(task, size, partial(work, x, y), {f"R {peer}": seconds for peer, seconds in theirs.items()})

    # At ten times the size only the peer that is fastest on large tables runs, since the others would take minutes.
    for patients, peers in ((178, PEERS), (1780, ("lrm",))):
        x, y = _eyes(patients, seed)
        yield timed("Backward AIC", "backward", backward_aic, x, y, peers)
        yield timed("100 out-of-bag bootstraps", "bootstrap", _bootstrap, x[list(PRESETS["emklas"])], y, PEERS)
    for patients, peers in ((100_000, PEERS), (1_000_000, ())):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(patients, 27))).add_prefix("x")
        y = np.digitize(x @ rng.normal(0, 0.4, 27) + rng.logistic(size=patients), [-1, 1])
        yield timed("Proportional-odds fit", "fit", ProportionalOdds().fit, x, y, peers)


def _eyes(patients: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    eyes = staging_cohort(patients, seed)
    x = eyes.select_dtypes("number").assign(sex=eyes["sex"] == "m").astype(float)
    return x, eyes["grade"].map(GRADES.index).to_numpy()


def _bootstrap(x: pd.DataFrame, y: np.ndarray) -> None:
    """More than the peers are asked for: each resample's AUCs as well as its confusion matrix."""
    _, design, _, codes = encode(x, y, None)
    counts = np.concatenate(list(patient_weights(np.arange(len(y)), 100, seed=1)))
    summarise(replicates(design, codes, counts, False), GRADES, design.terms, False)
