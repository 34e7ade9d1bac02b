import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.progression_data import twin_noise
from kerato import KeratoError
from kerato.stats.nested.folds import HELD_OUT, block_permutations, grouped_folds, nested_folds
from kerato.stats.nested.plan import Plan


def test_each_fold_gets_one_of_five_progressors_whatever_the_seed():
    patients = np.arange(10).repeat([1, 2] * 5)
    y, seen = patients < 5, set()
    for seed in range(50):
        folds = grouped_folds(y, patients, 5, np.random.default_rng(seed))
        assert [len(set(patients[y & (folds == fold)])) for fold in range(5)] == [1] * 5
        assert [len(set(patients[~y & (folds == fold)])) for fold in range(5)] == [1] * 5
        seen.add(folds.tobytes())
    assert len(seen) > 40


def test_too_few_progressors_are_refused_with_the_counts():
    with pytest.raises(KeratoError, match=r"5 outer .* 3 with the outcome and 7 without"):
        nested_folds(np.arange(10) < 3, np.arange(10), Plan(outer_folds=5, inner_folds=2))


@pytest.mark.parametrize("events", range(5, 12))
def test_the_folds_that_a_refusal_suggests_do_work(events):
    y, patients = np.arange(40) < events, np.arange(40)
    with pytest.raises(KeratoError, match="--outer-folds") as refusal:
        nested_folds(y, patients, Plan())
    count = int(str(refusal.value).split()[-1].rstrip(")."))
    folds = nested_folds(y, patients, Plan(outer_folds=count, inner_folds=count))
    assert all(y[inner == fold].any() for inner in folds.inner for fold in range(count))


def test_a_training_fold_with_one_progressor_is_refused():
    with pytest.raises(KeratoError, match="fewer than two"):
        nested_folds(np.arange(20) < 4, np.arange(20), Plan(outer_folds=2, inner_folds=2))


def test_five_by_three_folds_never_split_a_patient():
    rows = twin_noise(np.random.default_rng(0), patients=30)
    folds = nested_folds(rows.y, rows.groups, Plan(outer_folds=5, inner_folds=3))
    assert set(folds.outer) == set(range(5))
    assert len(folds.inner) == 6
    for part, inner in enumerate(folds.inner):
        assert ((inner == HELD_OUT) == (folds.outer == part)).all()
        assert set(inner) - {HELD_OUT} == {0, 1, 2}
        assert (inner[::2] == inner[1::2]).all()


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=3), min_size=10, max_size=40), st.integers(2, 6))
def test_folds_are_whole_patients_and_none_is_empty(labels, count):
    y, patients = np.concatenate(labels), np.repeat(np.arange(len(labels)), [len(each) for each in labels])
    folds = grouped_folds(y, patients, count, np.random.default_rng(0))
    assert set(folds) == set(range(count))
    assert len(set(zip(patients, folds, strict=True))) == len(labels)


def test_shuffles_swap_whole_patients():
    patients = np.array([7, 3, 7, 5, 3, 9, 1, 1])
    sources = block_permutations(patients, 200, np.random.default_rng(0))
    for source in sources.T:
        assert sorted(source) == list(range(8))
        assert len(set(zip(patients, patients[source], strict=True))) == 5
    assert set(patients[sources[0]]) == {7, 3, 1}
