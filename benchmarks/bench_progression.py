"""The forest and the nested run beside their peers, and the whole study.

Where ten times the rows would take a peer or the study many minutes, both sizes run with fewer trees or folds.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import kerato
from benchmarks.progression_data import as_table, wide
from benchmarks.timing import Timing, best_seconds, r_seconds, time_call, time_command
from kerato.stats import RandomForest
from kerato.stats.forest.growth import compile_loops
from kerato.stats.nested.plan import Plan, Rows
from kerato.stats.nested.validation import run_nested

PEERS = Path(__file__).with_name("progression_peers.R")
STUDY = {"device": "ms39", "outcome": "outcome", "positive": "progressive", "predictors": "all"}
QUICK = {"learners": "glm", "filters": "ttest"}


def run(seed: int) -> Iterator[Timing]:
    rng = np.random.default_rng(seed)
    small, tenfold = wide(rng), wide(rng, 1020)
    compile_loops()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield _nested(small, 500, seed, folder)
        for rows in (small, tenfold):
            yield _nested(rows, 20, seed, folder)
        for count in (3000, 30_000):
            yield from _forest(wide(rng, count, 400), seed, folder)
        yield _study("Default progression study", small, folder)
        for rows in (small, tenfold):
            yield _study(
                "All learners and filters, 4 × 4 folds", rows, folder, outer_folds=4, inner_folds=4, shuffles=4
            )
            task, options = "Progression study, glm and t-test", {**STUDY, **QUICK, "jobs": 1, "force": True}
            yield _study(task, rows, folder, **QUICK)
            study = partial(kerato.study_progression, as_table(rows), out=folder / "out", **options)
            yield time_call(task, _size(rows), study, repeats=2)


def _nested(rows: Rows, trees: int, seed: int, folder: Path) -> Timing:
    plan = Plan(learners=("rf",), filters=("none",), paper=True, trees=trees, shuffles=0, seed=seed)
    task, peers = f"Nested run of 341 forests of {trees} trees", _r("nested", rows, trees, folder)
    return time_call(task, _size(rows), partial(run_nested, rows, plan), peers, repeats=2)


def _forest(rows: Rows, seed: int, folder: Path, trees: int = 50) -> Iterator[Timing]:
    ours = RandomForest(trees, 20, seed)
    theirs = RandomForestClassifier(trees, max_features=20, random_state=seed)
    task, ranger = f"One forest of {trees} trees", _r("forest", rows, trees, folder)
    yield (grown := time_call(task, _size(rows), partial(ours.fit, rows.x, rows.y), ranger))
    seconds = best_seconds(partial(theirs.fit, rows.x, rows.y), 1)
    yield replace(grown, task="The same forest, beside another peer", peer="scikit-learn", peer_seconds=seconds)
    peers = {"scikit-learn": best_seconds(partial(theirs.predict_proba, rows.x))}
    yield time_call("Score that forest's own rows", _size(rows), partial(ours.predict_proba, rows.x), peers)


def _r(task: str, rows: Rows, trees: int, folder: Path) -> dict[str, float]:
    np.vstack([rows.y, rows.x.T]).tofile(folder / "table.bin")
    return r_seconds(PEERS, task, folder / "table.bin", len(rows.y), trees)


def _study(task: str, rows: Rows, folder: Path, **options: object) -> Timing:
    as_table(rows).to_csv(table := folder / "table.csv", index=False)
    words = [f"--{name.replace('_', '-')}={value}" for name, value in (STUDY | options).items()]
    return time_command(task, _size(rows), "study", "progression", table, "--out", folder / "out", "--force", *words)


def _size(rows: Rows) -> str:
    return f"{rows.x.shape[0]:,} × {rows.x.shape[1]}"
