import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.progression_data import twin_noise, wide
from benchmarks.validate_progression import FOREST_PROBLEMS, forest_aucs
from kerato.stats import RandomForest
from kerato.stats.forest.trees import LEAF


def impurity(y):
    return len(y) - (np.bincount(y) ** 2).sum() / len(y)


def fall(y, left):
    return impurity(y) - impurity(y[left]) - impurity(y[~left])


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "values"),
    [
        (40, 37, 2, 1000),
        (60, 17, 2, 3),
        (300, 2, 2, 10_000),
        (400, 3, 2, 70),
        (90, 4, 3, 12),
        (260, 2, 4, 400),
        (5000, 1, 2, 10**9),
    ],
)
def test_each_split_is_the_best_one_at_a_midpoint(rows, columns, classes, values):
    rng = np.random.default_rng(rows)
    x = rng.integers(values, size=(rows, columns)).astype(float)
    y = rng.integers(classes, size=rows) if rows < 1000 else (x[:, 0] > 0.9 * values).astype(int)
    # With one group, every bootstrap sample is the whole table.
    forest = RandomForest(1, None, 0).fit(x, y, groups=np.zeros(rows))
    trees, falls = forest.trees_, np.zeros(columns)
    waiting = [(0, x, y)]
    while waiting:
        node, xs, ys = waiting.pop()
        assert trees.shares[node] == pytest.approx(np.bincount(ys, minlength=classes) / len(ys))
        if trees.column[node] == LEAF:
            assert len(set(ys)) == 1 or len(np.unique(xs, axis=0)) == 1
            continue
        column = xs[:, trees.column[node]]
        left = column <= trees.threshold[node]
        assert trees.threshold[node] == (column[left].max() + column[~left].min()) / 2
        best = max(fall(ys, each <= cut) for each in xs.T for cut in np.unique(each)[:-1])
        assert fall(ys, left) == pytest.approx(best, rel=1e-5, abs=1e-9)
        falls[trees.column[node]] += fall(ys, left)
        waiting += [(trees.left[node], xs[left], ys[left]), (trees.left[node] + 1, xs[~left], ys[~left])]
    assert forest.feature_importances_ == pytest.approx(falls / falls.sum(), abs=1e-5)


@pytest.mark.parametrize("problem", FOREST_PROBLEMS)
def test_held_out_auc_is_scikit_learns(problem):
    ours, theirs = forest_aucs(FOREST_PROBLEMS[problem], seeds=8 if problem == "wide" else 4, trees=100).mean(axis=0)
    assert theirs > 0.6
    assert ours == pytest.approx(theirs, abs=0.01)


def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(RandomForest(10), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_search_takes_a_frame_with_gaps_three_named_classes_and_patients():
    rng = np.random.default_rng(0)
    frame, patients = pd.DataFrame(rng.normal(size=(120, 3)), columns=["kmax", "age", "noise"]), np.arange(120) // 2
    stages = pd.cut(frame.kmax, [-9, -0.5, 0.5, 9], labels=["normal", "early", "mild"])
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(empty=np.nan)
    search = GridSearchCV(RandomForest(20, random_state=0), {"max_features": [1, None]}, cv=GroupKFold(3))
    forest = search.fit(frame, stages, groups=patients).best_estimator_
    assert search.best_score_ > 0.8
    assert forest.medians_ == pytest.approx(frame.median().fillna(0))
    assert forest.predict(frame[:1].assign(kmax=np.nan)).tolist() == ["early"]


@pytest.mark.parametrize("groups", [[0, 0, np.nan, np.nan], np.eye(4), [0, 1]])
def test_groups_must_be_one_known_value_a_row(groups):
    with pytest.raises(ValueError, match="groups needs one value"):
        RandomForest(1).fit(np.eye(4), [0, 1, 0, 1], groups=groups)


def test_numpy_scores_as_the_compiled_loop_does_and_paths_add_up():
    rng = np.random.default_rng(0)
    train, test = wide(rng, 600, 10), wide(rng, 50, 10)
    forest = RandomForest(450, random_state=0).fit(train.x, train.y)  # in several batches
    trees = forest.trees_
    assert trees.probabilities(test.x) == pytest.approx(forest.predict_proba(test.x))
    start = trees.shares[trees.roots, 1].mean()
    assert start + trees.contributions(test.x).sum(axis=1) == pytest.approx(forest.predict_proba(test.x)[:, 1])


def test_equal_columns_share_their_importance_whatever_their_place():
    rows = wide(np.random.default_rng(0), 80, 1)
    forest = RandomForest(2000, None, 0).fit(rows.x.repeat(20, axis=1), rows.y)
    assert forest.feature_importances_ == pytest.approx(np.full(20, 0.05), abs=0.012)


def test_neighbouring_and_huge_values_are_still_told_apart():
    x = np.array([1.0, np.nextafter(1, 2), np.nextafter(np.nextafter(1, 2), 2), 1e300, 1.1e300])[:, None]
    y = [0, 1, 0, 1, 0]
    assert RandomForest(1).fit(x, y, groups=np.zeros(5)).predict(x).tolist() == y


def test_permutation_importance_has_its_closed_form():
    # Permuting the one column that decides a balanced outcome halves the accuracy. Over m out-of-bag rows, that loss
    # has an SD near 0.5 / sqrt(m), so the mean of T trees is about sqrt(m T) standard errors.
    x = np.random.default_rng(0).normal(size=(1000, 3))
    forest = RandomForest(400, None, 0, permutation_importance=True).fit(x, x[:, 1] > 0)
    assert forest.permutation_importances_ == pytest.approx([0, np.sqrt(368 * 400), 0], rel=0.15, abs=1e-9)


def test_fellow_eyes_make_noise_look_important_unless_the_bootstrap_takes_patients():
    rows = twin_noise(np.random.default_rng(0))
    forest = RandomForest(random_state=0, permutation_importance=True)
    assert forest.fit(rows.x, rows.y).permutation_importances_.mean() > 5
    assert abs(forest.fit(rows.x, rows.y, groups=rows.groups).permutation_importances_.mean()) < 1.5


def test_weights_in_scikit_learns_place_are_not_taken_for_groups():
    with pytest.raises(TypeError):
        RandomForest(1).fit(np.eye(2), [0, 1], np.ones(2))


def test_a_deep_tree_on_many_rows_fits_them_all():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6000, 7)), rng.integers(2, size=6000)
    forest = RandomForest(2, 3, 0).fit(x, y, groups=np.zeros(len(y)))
    assert (forest.predict_proba(x)[:, 1] == y).all()


@pytest.mark.parametrize("asked", [0, -1, 1.5, "many", [1]])
def test_impossible_max_features_is_named(asked):
    with pytest.raises(ValueError, match="max_features"):
        RandomForest(max_features=asked).fit(np.eye(4), [0, 1, 0, 1])


def fit_elsewhere(**environment):
    code = """if True:
        import numpy as np
        from kerato.stats.forest.growth import grow_forest
        print(grow_forest(np.eye(4), np.arange(4) % 2, trees=3, tries=1, rng=np.random.default_rng(0)).trees.roots.size)
    """
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.stdout == "3\n", done.stderr
    return done.stderr


def test_a_second_process_does_not_compile_again():
    RandomForest(1).fit(np.eye(2), [0, 1])
    assert fit_elsewhere() == ""


def test_it_compiles_and_says_so_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {"NUMBA_CACHE_DIR": str(tmp_path / "file"), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    said = fit_elsewhere(**nowhere)
    assert said.count("Compiling the random forest") == 1
    assert "NUMBA_CACHE_DIR" in said
