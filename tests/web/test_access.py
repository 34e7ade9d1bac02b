"""Who may open what, swept over every address."""

import logging
import re
import uuid

import pytest
from django.http import HttpResponse
from django.urls import URLResolver, get_resolver, path, reverse

from kerato.web.accounts.tokens import issue_token
from kerato.web.records.models import AuditEvent
from kerato.web.settings import DiscreetFormatter
from kerato.web.urls import urlpatterns as real_patterns
from tests.web.helpers import add_history

PUBLIC = {"/login/", "/health"}
# Stated here by address, apart from the views' own marks. Whatever is not listed is closed to the role.
RESEARCHER = r"/(|logout/|password/|calculator/|studies/(|new/.*|in-use/|KEY/(|again/|decide/|report/|files/)))"
ADMINISTRATOR_ONLY = r"/(administration/.*|patients/KEY/erase/|studies/(KEY/adopt/|in-use/.+))"
DESCRIPTION = {"/api/openapi.json"}
KEY = str(uuid.uuid4())

urlpatterns = [*real_patterns, path("forgotten/", lambda request: HttpResponse("no roles named"))]


def addresses(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<[^>]*>", "word", re.sub(r"<[^>]*uuid[^>]*>", "KEY", str(pattern.pattern)))
        yield from addresses(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def answers(client, address, **headers):
    return [getattr(client, method)(address.replace("KEY", KEY), headers=headers) for method in ("get", "post")]


def test_a_stranger_gets_only_the_sign_in_page_and_the_health_check(db, client):
    swept = set(addresses())
    assert len(swept) > 45 and swept >= PUBLIC
    for address in swept - PUBLIC:
        for response in answers(client, address):
            if address.startswith("/api/") and address not in DESCRIPTION:
                assert response.status_code == 401, address
            else:
                assert response.status_code == 302 and response.url.startswith("/login/"), address
    assert client.get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize("role", ["researcher", "clinician", "administrator"])
def test_each_role_opens_its_own_pages_and_no_others(role, request, signed_in):
    client = signed_in(request.getfixturevalue(role))
    for address in set(addresses()) - PUBLIC - {"/logout/"}:
        if address.startswith("/api/") and address not in DESCRIPTION:
            assert {each.status_code for each in answers(client, address)} == {401}, "a cookie is no token"
            continue
        allowed = {
            "researcher": re.fullmatch(RESEARCHER, address) or address in DESCRIPTION,
            "clinician": not re.fullmatch(ADMINISTRATOR_ONLY, address),
            "administrator": True,
        }[role]
        for response in answers(client, address):
            assert (response.status_code == 403) != bool(allowed), address
            assert response["Cache-Control"] == "no-store"
            assert response["Content-Security-Policy"].startswith("default-src 'self';")


def test_a_token_opens_only_the_api_and_keeps_its_role(client, researcher):
    bearer = {"Authorization": f"Bearer {issue_token(None, researcher, 'test')}"}
    for address in set(addresses()) - PUBLIC:
        statuses = {response.status_code for response in answers(client, address, **bearer)}
        if not address.startswith("/api/"):
            assert statuses == {302}, address
        else:
            assert (statuses == {403}) == (address not in {*DESCRIPTION, "/api/score", "/api/models"}), address


@pytest.mark.urls(__name__)
def test_a_view_that_names_no_roles_is_closed_even_to_an_administrator(signed_in, administrator):
    assert signed_in(administrator).get("/forgotten/").status_code == 403


def test_no_page_takes_a_form_without_its_csrf_token(signed_in, administrator):
    client = signed_in(administrator, enforce_csrf_checks=True)
    for address in addresses():
        if not address.startswith("/api/"):
            assert client.post(address.replace("KEY", KEY)).status_code == 403, address


def test_a_researcher_sees_no_name_on_any_page_that_opens(signed_in, researcher):
    patient = add_history("ID-4711", [50, 53])
    client = signed_in(researcher)
    for address in addresses():
        page = client.get(address.replace("KEY", str(patient.pk)), follow=True).content.decode()
        assert not re.search("Testsurname|ID-4711|1990", page), address


def test_another_host_name_and_a_huge_sign_in_form_are_refused(db, client):
    assert client.get("/login/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert client.post("/login/", {"username": "x" * 100_000}).status_code == 413


def test_looks_are_audited_and_a_reload_is_one_look(signed_in, clinician):
    patient = add_history("A", [50, 53])
    client = signed_in(clinician)
    for _ in range(2):
        assert client.get(reverse("patient", args=[patient.pk])).status_code == 200
    looks = AuditEvent.objects.filter(patient_key=patient.pk, username="clinician").order_by("pk")
    assert [look.action for look in looks] == ["viewed a patient", "was shown conclusions"]


def test_the_log_has_the_place_and_kind_of_an_error_but_not_its_text():
    name = "".join(["Test", "surname"])
    try:
        raise ValueError(name)
    except ValueError as error:
        record = logging.LogRecord(
            "django", logging.ERROR, "", 0, "Failed", (), (ValueError, error, error.__traceback__)
        )
    line = DiscreetFormatter().format(record)
    assert "ValueError" in line and "test_access.py" in line and name not in line
