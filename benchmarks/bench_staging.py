"""The proportional-odds fit, selection and bootstrap beside R's polr, clm and lrm, and the whole staging study."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import Timing, best_seconds, peak_mb, r_seconds, time_command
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
            table, size = folder / f"{patients}.csv", f"{patients:,} x 27"
            staging_cohort(patients, seed).to_csv(table, index=False)
            options = {"outcome": "grade", "levels": ",".join(GRADES), "device": "sirius"}
            start = time.perf_counter()
            study_staging(table, out=folder / f"python-{patients}", **options)
            yield Timing("whole staging study", "Python", size, time.perf_counter() - start)
            flags = [f"--{name}={value}" for name, value in options.items()]
            yield time_command("whole staging study", size, "study", "staging", table, *flags, "--out", folder / size)


def _beside_r(folder: Path, seed: int) -> Iterator[Timing]:
    def timed(task: str, r_task: str, work: Callable, x: pd.DataFrame, y: np.ndarray, peers: tuple[str, ...]) -> Timing:
        theirs = {}
        if peers:
            x.assign(y=y).to_csv(folder / "peer.csv", index=False, float_format="%.8g")
            theirs = r_seconds(Path(__file__).with_name("staging_peers.R"), r_task, folder / "peer.csv", *peers)
        fastest = min(theirs, key=theirs.__getitem__, default="")
        size, seconds = f"{len(x):,} x {x.shape[1]}", best_seconds(lambda: work(x, y))
        peer = fastest and f"R {fastest}"
        return Timing(task, "Python", size, seconds, peer, theirs.get(fastest), peak_mb(lambda: work(x, y)))

    # At ten times the size only the peer that is fastest on large tables runs, since the others would take minutes.
    for patients, peers in ((178, PEERS), (1780, ("lrm",))):
        x, y = _eyes(patients, seed)
        yield timed("backward AIC", "backward", backward_aic, x, y, peers)
        yield timed("100 out-of-bag bootstraps", "bootstrap", _bootstrap, x[list(PRESETS["emklas"])], y, PEERS)
    for patients, peers in ((100_000, PEERS), (1_000_000, ())):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(patients, 27))).add_prefix("x")
        y = np.digitize(x @ rng.normal(0, 0.4, 27) + rng.logistic(size=patients), [-1, 1])
        yield timed("proportional-odds fit", "fit", ProportionalOdds().fit, x, y, peers)


def _eyes(patients: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    eyes = staging_cohort(patients, seed)
    x = eyes.select_dtypes("number").assign(sex=eyes["sex"] == "m").astype(float)
    return x, eyes["grade"].map(GRADES.index).to_numpy()


def _bootstrap(x: pd.DataFrame, y: np.ndarray) -> None:
    """More than the peers are asked for: each resample's AUCs as well as its confusion matrix."""
    _, design, _, codes = encode(x, y, None)
    counts = np.concatenate(list(patient_weights(np.arange(len(y)), 100, seed=1)))
    summarise(replicates(design, codes, counts, False), GRADES, design.terms, False)
