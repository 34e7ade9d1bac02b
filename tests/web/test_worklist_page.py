import io
import re

import openpyxl
import pytest

from kerato.web.records import actions, worklist
from tests.web.helpers import add_history
from tests.web.pages import text_of


@pytest.fixture
def client(signed_in, clinician):
    return signed_in(clinician)


def test_an_empty_clinic_is_told_how_to_begin(client):
    assert "no patients yet" in text_of(client.get("/"))


def test_a_progressing_eye_stands_in_its_own_column(client, clinician):
    for number, kmax in [("CALM", [47, 47]), ("WORSE", [52, 55])]:
        patient = add_history(number, kmax, eye="OS")
        actions.enrol(clinician, patient.pk, patient.version)
    page = text_of(client.get("/"))
    assert re.search(r"WORSE.* not measured Progressing .* Kmax 55\.0 D \(\+3\.00, limit 1\.42\)", page)
    assert "CALM" not in page and "CALM" in text_of(client.get("/?show=enrolled"))
    assert text_of(client.get("/?show=nonsense&page=x")) == page


def test_a_verdict_that_the_last_change_does_not_explain_gives_its_reason(client):
    add_history("CREEP", [52, 53.2, 54.4, 55.6])
    assert re.search(r"Progressing .* Kmax 55\.6 D Kmax \+[^(]* Slow creep", text_of(client.get("/")))


def test_a_search_is_paged_and_exported_without_entering_a_url(client, monkeypatch):
    monkeypatch.setattr(worklist, "PAGE_SIZE", 1)
    for number, name in [("A-1", "<i>Oak</i>"), ("A-2", "<i>Oak</i>"), ("B-1", "Elm")]:
        add_history(number, [47], name=(name, "Test"))
    pages = [client.post("/", {"search": "oak", "page": page}) for page in (1, 2)]
    assert {re.search(r"[AB]-\d", text_of(page))[0] for page in pages} == {"A-1", "A-2"}
    assert "<i>" not in pages[0].text
    assert not [link for link in re.findall(r'(?:href|action)="([^"]*)"', pages[0].text) if "oak" in link]
    sheet = openpyxl.load_workbook(io.BytesIO(client.post("/", {"search": "oak", "export": ""}).getvalue())).active
    assert sorted(cell.value for cell in sheet["A"][1:]) == ["A-1", "A-2"]


def test_the_navigation_follows_the_role(signed_in, administrator, clinician, researcher):
    def links(user):
        page = signed_in(user).get("/calculator/").text
        return set(re.findall(r">(\w+)", re.search(r'<nav aria-label="Main">(.*?)</nav>', page, re.DOTALL)[1]))

    assert links(researcher) == {"Calculator", "Studies"}
    assert links(clinician) == links(researcher) | {"Worklist", "Import", "Inbox"}
    assert links(administrator) == links(clinician) | {"Administration"}
