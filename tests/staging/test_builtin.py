import json
import runpy
from pathlib import Path

import pytest
from pytest import approx

from kerato.domain.eye import Eye
from kerato.models.file import load_model
from kerato.models.scoring import Use, score_eye

SCRIPTS = Path(__file__).parents[2] / "scripts"
EXAMPLES = [(43, "f", 1.0, -0.20, 0.10), (36, "m", 0.9, -0.48, 0.90), (52, "m", 0.6, -0.75, 0.94)]


def assert_rebuilt(script, *arguments):
    rebuilt = runpy.run_path(str(SCRIPTS / script))["build"](*arguments)
    shipped = load_model(rebuilt.name)
    assert rebuilt.inputs == shipped.inputs
    assert rebuilt.parameters.coefficients == approx(shipped.parameters.coefficients)
    assert rebuilt.card.performance[0].auc == approx(shipped.card.performance[0].auc)


def test_the_demo_is_what_its_script_builds():
    assert_rebuilt("build_emklas_demo.py")


def test_the_orbscan_model_is_what_its_script_builds(shared_data):
    assert_rebuilt("build_orbscan_screening.py", shared_data / "cohorts" / "cornorb.csv")


def score_example(example, **options):
    age, sex, cdva, q, deviation = example
    measures = {"age_years": age, "cdva_decimal": cdva, "q_front_8mm": q, "thinnest_deviation_back_mm": deviation}
    return score_eye(load_model("emklas-demo"), measures, sex=sex, device="sirius", **options)


@pytest.mark.parametrize(("example", "level"), list(zip(EXAMPLES, ("healthy", "early", "mild"), strict=True)))
def test_the_demo_orders_the_papers_examples_but_scores_no_real_eye(example, level):
    probabilities = score_example(example, use=Use.DEMO).probabilities
    assert max(probabilities, key=probabilities.get) == level
    assert score_example(example, use=Use.RESEARCH).probabilities is None


def test_the_orbscan_model_scores_cornorb(shared_data, run_kerato):
    card = load_model("orbscan-screening").card
    assert card.performance[0].auc >= 0.98 and "CornOrb" in card.origin and not card.holds_patient_data
    options = ["--model", "orbscan-screening", "--device", "orbscan", "--column", "kmax_value_D=k2_d", "--json"]
    scores = json.loads(run_kerato("score", shared_data / "cohorts" / "cornorb.csv", *options).stdout)
    assert len(scores) == 1163 and sum(score["probabilities"] is not None for score in scores) > 1140


def test_the_orbscan_model_grades_by_acuity():
    cone = {"k2_d": 54, "astigmatism_d": 5, "central_um": 450, "thinnest_um": 420, "cdva_decimal": 0.7}
    cone |= {"thinnest_x_mm": 0.6, "thinnest_y_mm": -0.9}
    score = score_eye(load_model("orbscan-screening"), cone, device="orbscan", eye=Eye.OS)
    assert (score.call, score.retics) == ("keratoconus", "II")
