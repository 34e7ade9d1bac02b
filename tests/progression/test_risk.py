import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kerato import KeratoError
from kerato.domain.visit import Clinical
from kerato.models.file import load_model, model_text, parse_model
from kerato.models.scoring import score_eye
from kerato.stats.nested.plan import LEARNERS, Plan
from kerato.stats.nested.runner import Execution
from kerato.studies.progression.eyes import labelled_eyes
from kerato.studies.progression.study import run_study
from scripts.build_progression_demo import build

FROZEN = Path(__file__).with_name("data")  # one file of format 1 for each learner
KERATOCONUS = Clinical(keratoconus=True)


def small_study(learner, eyes=150, trees=30):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age_years": rng.uniform(12, 50, eyes), "kmax_d": rng.uniform(45, 65, eyes)}).round(1)
    table["outcome"] = np.where(table["kmax_d"] + 2 * rng.logistic(size=eyes) > 57, "progressive", "stable")
    table["sex"], table["simulated"] = rng.choice(["f", "m"], eyes), True
    options = {"device": "ms39", "outcome": "outcome", "positive": "progressive", "patient": "none", "predictors": None}
    plan = Plan(learners=(learner,), filters=("none",), outer_folds=2, inner_folds=2, trees=trees, shuffles=0)
    return run_study(labelled_eyes(table, None, **options), plan, Execution(), learner)


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_file_predicts_as_the_study_did_and_names_the_driver(learner):
    study = small_study(learner)
    model = parse_model(model_text(study.model).encode(), "model.json")
    expected = study.run.final.tuned.calibration.risk(study.run.pipeline.score(study.cohort.X))
    assert model.predict(study.cohort.X)[:, 1] == pytest.approx(expected, rel=1e-12)
    assert model.card.holds_patient_data == (learner in ("knn", "svm"))
    for kmax_d, high in ((63, True), (47, False)):
        measures = {"age_years": 30, "kmax_d": kmax_d}
        score = score_eye(model, measures, device="ms39", sex="f", clinical=KERATOCONUS, simulated=True)
        assert score.high_risk is high
        assert (score.contributions[0].name, score.contributions[0].effect > 0) == ("kmax_d", high)


def test_files_of_the_first_format_load_and_score_with_numpy_alone():
    code = """if True:
        import sys
        from kerato.models.file import load_model
        print(*(load_model(path).parameters.learner.name for path in sys.argv[1:]))
        print(*{"sklearn", "numba", "scipy"} & set(sys.modules))
    """
    paths = [FROZEN / f"{learner}.json" for learner in LEARNERS]
    done = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True)
    assert done.stdout.split() == list(LEARNERS), done.stderr


@pytest.mark.parametrize(
    ("learner", "key", "edit", "message"),
    [
        ("glm", "coefficients", lambda values: [values[0] + 0.01, *values[1:]], "check case"),
        ("glm", "coefficients", lambda values: values[1:], "one entry for each of the 3 columns"),
        ("knn", "k", lambda k: 1000, "only 40 rows"),
        ("svm", "rows", lambda rows: [rows[0][1:], *rows[1:]], "each row of rows"),
        ("nnet", "hidden_intercepts", lambda values: [*values, 0], "units"),
        ("rf", "left", lambda left: [0, *left[1:]], "come after it"),
        ("rf", "column", lambda column: [3, *column[1:]], "not there"),
        ("rf", "roots", lambda roots: roots * 100, "share nodes"),
    ],
)
def test_an_edited_file_is_refused(learner, key, edit, message):
    data = json.loads((FROZEN / f"{learner}.json").read_bytes())
    data["parameters"]["learner"][key] = edit(data["parameters"]["learner"][key])
    with pytest.raises(KeratoError, match=message):
        parse_model(json.dumps(data).encode(), "model.json")


def test_the_demo_scores_only_simulated_untreated_eyes():
    model, young = load_model("progression-demo"), {"age_years": 16, "kmax_d": 58, "thinnest_um": 430}

    def score(measures=young, clinical=KERATOCONUS, simulated=True):
        return score_eye(model, measures, device="pentacam", clinical=clinical, simulated=simulated)

    assert score().high_risk
    assert not score({**young, "age_years": 45, "kmax_d": 49}).high_risk
    assert score(simulated=False).reason.code == "simulated_model"
    assert score(clinical=Clinical(keratoconus=True, cxl=True)).reason.code == "cross_linked"


def test_the_demo_is_what_its_script_builds():
    shipped, rebuilt = load_model("progression-demo"), build()
    eyes = np.array([[16, 58, 430], [45, 49, 500]])
    assert rebuilt.predict(eyes) == pytest.approx(shipped.predict(eyes), rel=1e-6)
    assert rebuilt.card.devices == shipped.card.devices
