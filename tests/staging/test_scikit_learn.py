"""ProportionalOdds among scikit-learn's tools, which presume sorted labels."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kerato import KeratoError
from kerato.stats import ProportionalOdds
from tests.staging.reference import simulate

ORDER = np.array(["normal", "early", "mild"])
X, Y = simulate(np.random.default_rng(0), 150, [2, -1])
EXPECTED_FAILURES = {
    "check_classifiers_classes": "text labels without `levels` are refused, since the alphabet is no order of stages",
    "check_estimators_empty_data_messages": "no columns is the null model, which an empty selection needs",
    "check_dtype_object": "a cell that is no number raises KeratoError, as every refusal does, and not TypeError",
}


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    results = check_estimator(ProportionalOdds(), expected_failed_checks=EXPECTED_FAILURES)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(EXPECTED_FAILURES)


@pytest.mark.parametrize("levels", [2, 3])
def test_a_scorer_is_right_or_refuses(levels):
    y, options = np.minimum(Y, levels - 1), {"cv": KFold(2), "error_score": "raise"}
    named = make_pipeline(StandardScaler(), ProportionalOdds(ORDER[:levels]))
    assert cross_val_score(named, X, ORDER[y], **options) == approx(
        cross_val_score(ProportionalOdds(), X, y, **options)
    )
    for scoring in ("neg_log_loss", "roc_auc_ovr"):
        with pytest.raises(KeratoError, match="Give y as the numbers"):
            cross_val_score(named, X, ORDER[y], scoring=scoring, **options)
    held_out = cross_val_predict(ProportionalOdds(), X, y, cv=KFold(2), method="predict_proba")
    search = GridSearchCV(ProportionalOdds(), {}, scoring="neg_log_loss", **options).fit(X, y)
    assert search.best_score_ == approx(np.log(held_out[np.arange(len(y)), y]).mean())


def test_labels_that_cross_val_predict_renumbers_are_not_fitted_in_silence():
    expected = cross_val_predict(ProportionalOdds(), X, Y, cv=KFold(2))
    assert (cross_val_predict(ProportionalOdds(ORDER), X, ORDER[Y], cv=KFold(2)) == ORDER[expected]).all()
    with pytest.raises(KeratoError, match="Number them yourself"):
        cross_val_predict(ProportionalOdds(ORDER), X, ORDER[Y], method="predict_proba")
    with pytest.warns(UserWarning, match="order of the levels may be wrong"):
        cross_val_predict(ProportionalOdds(), X, pd.Categorical(ORDER[Y], ORDER, ordered=True), method="predict_proba")
