"""Signing in, lockout, idle sign-out and the administration of users."""

import datetime
import re
import time

import pytest
from axes.models import AccessAttempt
from django.db import connection
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from kerato.domain.errors import KeratoError
from kerato.web.accounts.users import add_user
from kerato.web.records.models import AuditEvent, User
from tests.web.helpers import PASSWORD, add_history
from tests.web.running import DATABASE_URL


def sign_in(username, password=PASSWORD):
    client = Client()
    return client, client.post("/login/", {"username": username, "password": password})


def is_in(client):
    return client.get("/password/").status_code == 200


def change_password(client, old, new):
    return client.post("/password/", {"old_password": old, "new_password1": new, "new_password2": new})


def test_the_database_is_postgresql_when_one_is_named(db):
    assert connection.vendor == ("postgresql" if DATABASE_URL else "sqlite")


def test_a_refresh_keeps_the_session_and_a_new_password_ends_the_others(clinician):
    (first, _), (second, _) = sign_in("clinician"), sign_in(" Clinician ")
    assert is_in(first) and is_in(first) and is_in(second)
    assert change_password(first, PASSWORD, "quite-another-phrase").status_code == 302
    assert is_in(first) and not is_in(second)
    assert not is_in(sign_in("clinician")[0])
    assert is_in(sign_in("clinician", "quite-another-phrase")[0])


def test_an_idle_user_is_signed_out_and_polling_is_not_activity(clinician, monkeypatch):
    page = reverse("patient", args=[add_history("A", [50]).pk])
    client, _ = sign_in("clinician")
    now = time.time()

    def after(minutes, **headers):
        monkeypatch.setattr(time, "time", lambda: now + 60 * minutes)
        return client.get(page, headers=headers)

    opened = after(19)
    assert opened["Cache-Control"] == "no-store"
    assert opened["Refresh"] == f"1201; url=/login/?next={page}"
    assert after(38, **{"X-Kerato-Poll": "1"}).status_code == 200
    assert after(40).url == f"/login/?next={page}"
    assert b"signed out after 20 minutes" in client.get("/login/").content
    assert after(0).status_code == 302


def test_one_persons_failures_lock_only_that_account(clinician, administrator):
    for spelling in ("clinician", "CLINICIAN", "Clinician", " clinician", "clinician"):
        sign_in(spelling, "wrong")
    client, refusal = sign_in("clinician")
    assert refusal.status_code == 429 and b"locked for 15 minutes" in refusal.content and not is_in(client)

    admin, _ = sign_in("administrator")
    assert b"Locked" in admin.get(reverse("users")).content
    admin.post(reverse("user", args=[clinician.pk]), {"decision": "unlock"})
    assert is_in(sign_in("clinician")[0])


def test_a_lock_ends_after_the_stated_time(clinician):
    for _ in range(5):
        sign_in("clinician", "wrong")
    AccessAttempt.objects.update(attempt_time=timezone.now() - datetime.timedelta(minutes=16))
    assert is_in(sign_in("clinician")[0])


def test_a_password_typed_as_the_username_stays_out_of_the_audit_log(clinician):
    sign_in(PASSWORD, "x")
    sign_in("clinician", "x")
    assert list(AuditEvent.objects.filter(action="failed to sign in").values_list("username")) == [("clinician",)]


@pytest.mark.parametrize("typed", ["", "a\0b", "x" * 500])
def test_a_strange_username_is_just_wrong(db, typed):
    assert sign_in(typed)[1].status_code == 200


def test_signing_in_leads_to_no_other_site(clinician):
    sent = {"username": "clinician", "password": PASSWORD}
    assert Client().post("/login/?next=https://elsewhere.example/", sent).url == "/"


def test_a_new_user_must_replace_the_random_password(signed_in, administrator):
    page = signed_in(administrator).post(reverse("users"), {"username": "Newcomer", "role": "researcher"})
    password = re.search(r'id="secret">(.*?)<', page.content.decode())[1]
    client, _ = sign_in("newcomer", password)
    assert client.get(reverse("studies")).url == "/password/"
    for weak in (password, "short", "password1234"):
        assert change_password(client, password, weak).status_code == 200
    change_password(client, password, PASSWORD)
    assert client.get("/", follow=True).request["PATH_INFO"] == reverse("studies")


def test_closing_an_account_or_resetting_its_password_ends_its_sessions(
    signed_in, administrator, clinician, researcher
):
    admin, closed, reset = map(signed_in, (administrator, clinician, researcher))
    admin.post(reverse("user", args=[clinician.pk]), {"role": "clinician"})
    admin.post(reverse("user", args=[researcher.pk]), {"decision": "reset"})
    assert not is_in(closed) and not is_in(reset) and not is_in(sign_in("researcher")[0])


def test_the_last_administrator_stays(signed_in, administrator):
    sent = {"role": "clinician", "is_active": "on"}
    page = signed_in(administrator).post(reverse("user", args=[administrator.pk]), sent, follow=True)
    assert b"needs one administrator" in page.content and User.objects.get(pk=administrator.pk).is_administrator


def test_usernames_differ_by_more_than_case(clinician):
    with pytest.raises(KeratoError, match="already exists"):
        add_user(None, "CLINICIAN", "clinician")


def test_the_audit_log_is_filtered_by_patient(signed_in, administrator):
    one, other = add_history("ONE", [50]), add_history("OTHER", [50])
    page = signed_in(administrator).post(reverse("audit"), {"number": "ONE"}).content.decode()
    assert str(one.pk) in page and str(other.pk) not in page
