"""The long checks behind docs/methods/progression.md: python -m benchmarks.validate_progression"""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.progression_data import checkerboard, tied, twin_noise, wide
from kerato.stats import RandomForest
from kerato.stats.nested.filters import select
from kerato.stats.nested.plan import Plan, Rows
from kerato.stats.nested.validation import run_nested
from kerato.stats.roc import auc, auc_interval

FOREST_PROBLEMS = {"wide": wide, "ties": tied, "deep": checkerboard}


def forest_aucs(make: Callable[..., Rows], seeds: int, trees: int) -> np.ndarray:
    """Seeds by (ours, scikit-learn's): the AUC on 2,000 new rows."""
    areas = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        train, test = make(rng), make(rng, 2000)
        forests = RandomForest(trees, random_state=seed), RandomForestClassifier(trees, random_state=seed)
        areas.append([auc(test.y, forest.fit(train.x, train.y).predict_proba(test.x)[:, 1]) for forest in forests])
    return np.array(areas)


def noise_aucs(cohorts: int, **settings: object) -> np.ndarray:
    """Cohorts by (outer AUC, the low end of its interval, inner AUC)."""
    areas = []
    for seed in range(cohorts):
        rows = twin_noise(np.random.default_rng(seed))
        validated = run_nested(rows, Plan(shuffles=0, seed=seed, **settings)).validated
        outer = validated.outer()
        estimate = auc_interval(rows.y, outer.risk, rows.groups, folds=outer.folds)
        areas.append([estimate.value, estimate.low, validated.auc(validated.inner())])
    return np.array(areas)


def boruta_checks(trees: int, seeds: int = 30) -> np.ndarray:
    """The mean numbers of true and of other columns kept, and the AUC on new rows of a regression on them."""
    found = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        train, test = wide(rng), wide(rng, 2000)
        kept = select("boruta", train, Plan(trees=5 * trees), rng).columns
        model = LogisticRegression(C=0.1).fit(train.x[:, kept], train.y)
        true = kept % 10 < 2
        found.append([true.sum(), (~true).sum(), auc(test.y, model.decision_function(test.x[:, kept]))])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    for name, make in FOREST_PROBLEMS.items():
        ours, theirs = forest_aucs(make, seeds=20, trees=300).mean(axis=0)
        print(f"Forest, {name}: AUC {ours:.4f}, scikit-learn {theirs:.4f}", flush=True)
    for trees in (100, 500):
        true, other, area = boruta_checks(trees)
        print(f"Boruta, {trees} trees a round: kept {true:.1f} true and {other:.1f} other columns; AUC {area:.3f}")
    for paper in (False, True):
        outer, low, inner = noise_aucs(50, learners=("knn", "rf"), filters=("none", "ttest"), trees=50, paper=paper).T
        print(
            f"Noise, {'paper' if paper else 'default'} protocol: outer AUC {outer.mean():.3f} "
            f"(SD {outer.std(ddof=1):.3f}), inner {inner.mean():.3f}; "
            f"the interval is above 0.5 in {(low > 0.5).sum()} of {len(low)}",
            flush=True,
        )
