import re

import numpy as np
import pytest

from kerato.models.file import load_model, model_text
from kerato.web.records.adoption import model_file, put_into_use
from kerato.web.records.models import Exam, EyeStatus
from tests.web.helpers import add_history
from tests.web.pages import text_of

EARLY = {
    "age_years": "36",
    "sex": "m",
    "cdva_decimal": "0.9",
    "q_front_8mm": "-0.48",
    "thinnest_deviation_back_mm": "0.9",
    "measured_on": "sirius",
}


@pytest.fixture
def client(signed_in, clinician):
    return signed_in(clinician)


@pytest.fixture
def demo_model(db, settings):
    settings.DEMO = True
    put_into_use(None, model_file(model_text(load_model("emklas-demo")).encode(), "emklas-demo"))


def filled(response):
    """What the form would send as it stands."""
    typed = re.findall(r'<input type="text" name="(\w+)" value="([^"]*)"', response.text)
    return dict(
        typed + re.findall(r'<select name="(\w+)"(?:(?!</select).)*?"(\w+)" selected', response.text, re.DOTALL)
    )


def test_with_no_model_it_says_how_to_get_one(client):
    add_history("P", [50])
    page = text_of(client.get("/calculator/"))
    assert "No model is in use for Pentacam" in page and "Run a staging study" in page and "Get score" not in page


def test_only_the_demo_fills_in_healthy_values_or_scores_with_a_simulated_model(client, demo_model, settings):
    assert filled(client.get("/calculator/"))["cdva_decimal"] == "1.0"
    settings.DEMO = False
    assert filled(client.get("/calculator/?example=healthy")) == {}
    assert "No score" in text_of(client.post("/calculator/", EARLY))


def test_typed_values_get_the_models_probabilities(client, demo_model):
    model = load_model("emklas-demo")
    values = {**{name: float(EARLY[name]) for name in model.columns if name in EARLY}, "sex=m": 1}
    expected = model.predict(np.array([[values[name] for name in model.columns]]))[0]
    page = text_of(client.post("/calculator/", EARLY | {"q_front_8mm": "−0,48", "cdva_decimal": "18/20"}))
    assert all(f"{level} {share:.0%} (" in page for level, share in zip(model.levels, expected, strict=True))
    assert "Q, front 8 mm: −0.48" in page


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"q_front_8mm": ""}, "required"),
        ({"sex": ""}, "required"),
        ({"age_years": "360"}, "Age runs from"),
        ({"cdva_decimal": "0.3"}, "No score"),
        ({"measured_on": "orbscan"}, "No score"),
    ],
)
def test_a_doubtful_input_gives_no_score(client, demo_model, change, problem):
    add_history("P", [50])
    EyeStatus.objects.update(device="orbscan")
    response = client.post("/calculator/", EARLY | change)
    assert problem in text_of(response) and "score-line" not in response.text


def test_the_device_is_asked_for_unless_the_clinic_has_only_one(client, demo_model):
    asked = re.compile(r'name="measured_on"[^>]*>\s*<option value="" selected')
    assert asked.search(client.get("/calculator/").text)
    add_history("P", [50])
    assert not asked.search(client.get("/calculator/").text)


def test_no_other_model_answers_for_one_that_was_taken_back(client, demo_model):
    response = client.post("/calculator/?model=taken-back", EARLY)
    assert "no longer in use" in text_of(response) and "score-line" not in response.text


def test_a_scan_fills_the_boxes_and_scores_as_on_its_own_page(client, demo_clinic):
    exam = Exam.objects.filter(patient__number="DEMO-001", eye="OS").latest("date")
    on_its_page = text_of(client.get(f"/patients/{exam.patient_id}/")).split("Signs and scores Left eye")[1]
    for model, pattern in [("emklas-demo", r"healthy \S+ \(.*?\) early \S+"), ("progression-demo", r"stable \S+")]:
        url = f"/calculator/{exam.patient_id}/{exam.pk}/?model={model}"
        assert re.search(pattern, on_its_page)[0] in text_of(client.post(url, filled(client.get(url))))
