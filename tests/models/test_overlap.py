"""A validation claims only what is known of its patients' part in the training."""

import pandas as pd
import pytest

from kerato import KeratoError
from kerato.models.file import model_text
from kerato.models.inputs import design_matrix
from kerato.models.ordinal import OrdinalParameters
from kerato.studies.cohort.result import with_ranges
from kerato.studies.validation import validate_source
from kerato.studies.validation.overlap import FITTED, fitted_beside, training_rows
from tests.models.made import BETA, INPUTS, THRESHOLDS, labelled_eyes, staging_model

TRAINED = labelled_eyes(60)
X = design_matrix(INPUTS, TRAINED, TRAINED.eye.to_numpy(), len(TRAINED))
NEW = labelled_eyes(30, seed=1).assign(patient=lambda frame: "new " + frame.patient)
SEEN_AGAIN = TRAINED.head(40).assign(kmax_d=lambda frame: frame.kmax_d + 0.1, patient=TRAINED.patient.str.lower())


def fitted_model(auc_low=0.8):
    model = staging_model(auc_low=auc_low)
    record = model.card.performance[0].model_copy(update={"eyes": 120, "patients": 60})
    return model.with_card(performance=(record,)).model_copy(update={"inputs": with_ranges(INPUTS, X)})


def validated(*frames, model=None, device="sirius", training=None):
    table = pd.concat(frames, ignore_index=True)
    return validate_source(model or fitted_model(), table, outcome="grade", device=device, training=training)


def test_without_the_training_eyes_the_card_claims_no_independence():
    result = validated(NEW, TRAINED.head(20))
    assert "Not known to be independent" in result.model.card.performance[-1].method
    assert "if their patients are new to it" in result.headline
    assert not validated(NEW, model=fitted_model(auc_low=None)).usable
    assert validated(NEW, model=fitted_model(auc_low=None), training=TRAINED).usable


def test_the_studys_predictions_show_copied_eyes_under_any_id(tmp_path):
    unround = OrdinalParameters(
        thresholds=THRESHOLDS, coefficients={**BETA, "kmax_d": 0.50123, "cdva_decimal": -4.0789}
    )
    model = fitted_model().model_copy(update={"parameters": unround})
    pd.DataFrame(model.predict(X), columns=list(map(FITTED.format, model.levels))).to_csv(tmp_path / "predictions.csv")
    copies = pd.concat([TRAINED.head(20).query("eye == 'OD'"), SEEN_AGAIN.head(20).query("eye == 'OS'")])
    renamed = copies.assign(patient="x" + copies.patient.str.lower())
    result = validated(NEW, renamed, model=model, training=fitted_beside(tmp_path / "model.json", model))
    assert result.evaluation.auc == validated(NEW, model=model).evaluation.auc
    assert "20 eyes of training patients left out" in result.model.card.performance[-1].method
    assert fitted_beside(tmp_path, staging_model()) is None


def test_the_training_table_shows_later_exams_too():
    training = training_rows(fitted_model(), TRAINED, None, None)
    result = validated(NEW, SEEN_AGAIN, training=training)
    assert result.evaluation.auc == validated(NEW).evaluation.auc and "new to it" not in result.headline
    assert "P1" not in model_text(result.model) and "no training eye" in validated(NEW, training=training).independence
    with pytest.raises(KeratoError, match="not the table that made was fitted on"):
        training_rows(fitted_model(), NEW, None, None)
