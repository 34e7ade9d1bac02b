"""The JSON API."""

import json
import re

import pytest
from django.test import Client
from django.urls import reverse

from kerato.domain.device import SIRIUS
from kerato.domain.scan import ScanFile
from kerato.models.file import load_model, model_text
from kerato.web.accounts.tokens import issue_token
from kerato.web.records.adoption import model_file, put_into_use
from kerato.web.records.models import AuditEvent, Exam, Token
from tests.web.helpers import BORN, TODAY, add_history, scan_files, uploads

EARLY = {"age_years": 36, "cdva_decimal": 0.9, "q_front_8mm": -0.48, "thinnest_deviation_back_mm": 0.9}
VALUES = {"model": "emklas-demo", "device": "sirius", "sex": "m", "measures": EARLY}


@pytest.fixture
def api(clinician):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {issue_token(None, clinician, 'test')}"})


@pytest.fixture
def demo_model(db):
    put_into_use(None, model_file(model_text(load_model("emklas-demo")).encode(), "model.json"))


def send(api, address, body):
    return api.post(address, body, content_type="application/json")


def test_a_scan_is_stored_once_and_its_answer_names_nobody(api):
    files = [ScanFile(f"Testsurname_{file.name}", file.content) for file in scan_files()]
    first, second = (api.post("/api/scans", {"files": uploads(files)}) for _ in range(2))
    [stored], [again] = first.json(), second.json()
    assert (stored["new"], again["new"], stored["state"], again["key"]) == (True, False, "filed", stored["key"])
    assert stored["analysis"]["screening"]["result"] == "keratoconus_pattern"
    assert b"Testsurname" not in first.content and str(BORN).encode() not in first.content
    assert api.get(f"/api/patients/{stored['patient_key']}/follow-up/OD").json()["verdict"] == "undetermined"


def test_a_scan_without_an_identity_waits_unless_the_sender_gives_one(api):
    [waiting] = api.post("/api/scans", {"files": uploads(scan_files(device=SIRIUS))}).json()
    assert (waiting["state"], waiting["analysis"]) == ("inbox", None) and "no patient id" in waiting["waiting_because"]
    told = {"patient": "A", "birth_date": BORN, "eye": "OD", "date": TODAY}
    [filed] = api.post("/api/scans", {"files": uploads(scan_files(device=SIRIUS)), **told}).json()
    assert filed["analysis"]["patient"] == "A" and Exam.objects.count() == 1


def test_a_file_that_is_no_scan_is_named(api):
    refusal = api.post("/api/scans", {"files": uploads([ScanFile("notes.txt", b"hello")])})
    assert refusal.status_code == 422 and "notes.txt" in refusal.json()["detail"]


def test_follow_up_is_found_by_id_and_birth_date(api):
    patient = add_history("A", [52, 54.5])
    assert send(api, "/api/patients/find", {"patient": "A", "birth_date": "1990-05-18"}).status_code == 404
    key = send(api, "/api/patients/find", {"patient": "A", "birth_date": str(BORN)}).json()["patient_key"]
    eye = api.get(f"/api/patients/{key}/follow-up/OD").json()
    assert (eye["verdict"], eye["kmax_change_d"], eye["limit_d"], eye["next_visit"]) == ("progressing", 2.5, 1.42, None)
    assert eye["urgency"] == "progressing" and api.get(f"/api/patients/{key}/follow-up/OS").status_code == 404
    assert AuditEvent.objects.filter(patient_key=patient.pk, action="read by the API", username="clinician").exists()


def test_a_category_is_scored_as_the_same_input_under_the_name_of_sex(api, demo_model, settings):
    settings.DEMO = True
    text = model_text(load_model("emklas-demo")).replace('"sex', '"centre').replace("emklas-demo", "by-centre")
    text = json.dumps({key: value for key, value in json.loads(text).items() if key != "checksum"})
    put_into_use(None, model_file(text.encode(), "model.json"))
    by_centre = VALUES | {"model": "by-centre", "sex": None}
    for level in "fm":
        expected = send(api, "/api/score", VALUES | {"sex": level}).json()["probabilities"]
        assert (
            send(api, "/api/score", by_centre | {"categories": {"centre": level}}).json()["probabilities"] == expected
        )
    assert send(api, "/api/score", by_centre | {"categories": {"centre": "x"}}).status_code == 422


def test_a_simulated_model_scores_typed_values_only_in_the_demo(api, demo_model, settings):
    refused = send(api, "/api/score", VALUES).json()
    assert (refused["probabilities"], refused["reason"]["code"]) == (None, "simulated_model")
    settings.DEMO = True
    chances = send(api, "/api/score", VALUES).json()["probabilities"]
    assert max(chances, key=chances.get) == "early" and [each["name"] for each in api.get("/api/models").json()] == [
        "emklas-demo"
    ]
    assert send(api, "/api/score", VALUES | {"sex": None}).json()["reason"]["code"] == "missing_input"


@pytest.mark.parametrize(
    "change",
    [
        {"measures": {"cdva": 1}},
        {"measures": EARLY | {"cdva_decimal": 90}},
        {"measures": {"kmax_d": "NaN"}},
        {"eye": "both"},
        {"age": 3},
    ],
)
def test_wrong_values_are_refused(api, demo_model, change):
    assert send(api, "/api/score", VALUES | change).status_code == 422


def test_a_token_is_shown_once_and_ends_when_revoked(signed_in, administrator, clinician):
    admin = signed_in(administrator)
    page = admin.post(reverse("tokens"), {"name": "EHR", "user": clinician.pk}).content.decode()
    secret = re.search(r'id="secret">(.*?)<', page)[1]
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert api.get("/api/models").status_code == 200
    assert secret not in admin.get(reverse("tokens")).content.decode() + str(list(Token.objects.values()))
    admin.post(reverse("token-revoke", args=[Token.objects.get().pk]))
    assert api.get("/api/models").status_code == 401


def test_the_description_is_read_with_a_token_or_in_a_browser(api, signed_in, researcher):
    described = api.get("/api/openapi.json").json()
    assert {"/api/scans", "/api/score", "/api/patients/{patient_key}/follow-up/{eye}"} <= set(described["paths"])
    assert signed_in(researcher).get("/api/openapi.json").json() == described
