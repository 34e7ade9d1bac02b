import math
import sys
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster

from benchmarks.progression_data import wide
from kerato import KeratoError
from kerato.domain.workers import map_in_order
from kerato.stats.nested.plan import Plan
from kerato.stats.nested.runner import Execution
from kerato.stats.nested.validation import run_nested

ROWS = wide(np.random.default_rng(0), 40, 8)
PLAN = Plan(learners=("glm", "rf"), filters=("ttest",), outer_folds=3, inner_folds=2, trees=20, shuffles=2)


def numbers(run):
    risks = [run.validated.outer(pair).risk for pair in run.validated.problem.plan.pairs]
    final = run.pipeline.score(ROWS.x[:, run.final.columns])
    return np.concatenate([*risks, run.stability.mean, run.stability.shuffled.ravel(), final])


def interrupt(folder, rows=ROWS, plan=PLAN):
    def stop(done, total):
        if done >= 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_nested(rows, plan, Execution(checkpoint=folder, progress=stop))


def test_one_core_two_cores_and_a_cluster_agree_exactly():
    plan = Plan(filters=("rf",), outer_folds=2, inner_folds=2, trees=10, shuffles=1)
    alone = numbers(run_nested(ROWS, plan, Execution(jobs=1)))
    assert (numbers(run_nested(ROWS, plan, Execution(jobs=2))) == alone).all()
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert (numbers(run_nested(ROWS, plan, Execution(scheduler=cluster.scheduler_address))) == alone).all()


def test_results_come_in_order_with_progress():
    told = []
    results = map_in_order(math.isqrt, range(700), jobs=2, progress=lambda *step: told.append(step))
    assert list(results) == [math.isqrt(number) for number in range(700)]
    assert told == [(done, 700) for done in range(701)]


def test_a_scheduler_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KeratoError, match=r"kerato\[cluster\]"):
        list(map_in_order(abs, [1], scheduler="unused"))


def test_an_interrupted_run_resumes_to_the_same_result_past_a_damaged_piece(tmp_path):
    interrupt(tmp_path)
    damaged = next(tmp_path.glob("*/filter_part-0.npz"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    told = []
    resumed = run_nested(ROWS, PLAN, Execution(checkpoint=tmp_path, progress=lambda *step: told.append(step)))
    assert resumed.resumed == 6
    assert told[-1] == (18, 18)
    assert (numbers(resumed) == numbers(run_nested(ROWS, PLAN))).all()


@pytest.mark.parametrize(
    ("rows", "plan"),
    [
        (ROWS._replace(x=ROWS.x + 1e-9), PLAN),
        (ROWS._replace(y=~ROWS.y), PLAN),
        (ROWS._replace(groups=ROWS.groups // 2), PLAN),
        (ROWS, replace(PLAN, seed=1)),
        (ROWS, replace(PLAN, trees=21)),
        (ROWS, replace(PLAN, paper=True)),
    ],
)
def test_another_studys_checkpoint_is_never_used(tmp_path, rows, plan):
    interrupt(tmp_path, rows, plan)
    assert run_nested(ROWS, PLAN, Execution(checkpoint=tmp_path)).resumed == 0
