"""The forest and the nested run beside R, and the whole study."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.progression_data import as_table, wide
from benchmarks.timing import Timing, best_seconds, r_seconds, time_command
from kerato.stats import RandomForest
from kerato.stats.nested.plan import Plan, Rows
from kerato.stats.nested.validation import run_nested

PEERS = Path(__file__).with_name("progression_peers.R")
STUDY = ("--device", "ms39", "--outcome", "outcome", "--positive", "progressive", "--predictors", "all", "--force")


def run(seed: int) -> Iterator[Timing]:
    rng = np.random.default_rng(seed)
    small, large = wide(rng), wide(rng, 3000, 400)
    forest = RandomForest(500, 20, seed)
    forest.fit(small.x, small.y)  # compiles, or loads the cache
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"

        def beside_r(task: str, name: str, rows: Rows, work: Callable[[], object]) -> Timing:
            as_table(rows).to_csv(table, index=False)
            peer = next(iter(r_seconds(PEERS, name, table).items()), ("", None))
            return Timing(task, "Python", _size(rows), best_seconds(work, 2), *peer)

        def study(task: str, rows: Rows, *options: str) -> Timing:
            as_table(rows).to_csv(table, index=False)
            return time_command(
                task, _size(rows), "study", "progression", table, "--out", Path(folder) / "out", *STUDY, *options
            )

        plan = Plan(learners=("rf",), filters=("none",), paper=True, shuffles=0, seed=seed)
        yield beside_r("Nested run of 341 forests", "nested", small, partial(run_nested, small, plan))
        yield beside_r("One forest", "forest", large, partial(forest.fit, large.x, large.y))
        huge = wide(rng, 30_000, 400)
        yield Timing("One forest", "Python", _size(huge), best_seconds(partial(forest.fit, huge.x, huge.y), 1))
        yield study("Progression study, all learners and filters", small)
        for rows in (small, wide(rng, 1020)):
            yield study("Progression study, glm and t-test", rows, "--learners", "glm", "--filters", "ttest")


def _size(rows: Rows) -> str:
    return f"{rows.x.shape[0]:,} × {rows.x.shape[1]}"
