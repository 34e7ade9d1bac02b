"""The Administration pages. A new password or token is shown once, in the answer itself, and is stored nowhere."""

import json
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from kerato.domain.errors import KeratoError
from kerato.web.accounts import tokens, users
from kerato.web.accounts.access import ADMINISTRATORS, allow, user_of
from kerato.web.administration.forms import AuditFilterForm, NewUserForm, SettingsForm, TokenForm, UserForm
from kerato.web.pages import reported
from kerato.web.records.adoption import change_settings
from kerato.web.records.audit import audit
from kerato.web.records.models import AuditEvent, ClinicSettings, Patient, Token, User


@allow(ADMINISTRATORS)
def users_page(request: HttpRequest) -> HttpResponse:
    form, context = NewUserForm(request.POST or None), {}
    if form.is_valid():
        try:
            password = users.add_user(user_of(request), **form.cleaned_data)
            context = {"password": password, "username": User.normalize_username(form.cleaned_data["username"])}
            form = NewUserForm()
        except KeratoError as error:
            form.add_error(None, str(error))
    accounts = {"accounts": User.objects.order_by("-is_active", "username"), "locked": users.locked_usernames()}
    return render(request, "administration/users.html", {"form": form, **accounts, **context})


@allow(ADMINISTRATORS)
def user_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    by, account = user_of(request), get_object_or_404(User, pk=pk)
    decision = request.POST.get("decision")
    initial = {name: getattr(account, name) for name in UserForm.base_fields}
    form = UserForm(None if decision else request.POST or None, initial=initial)
    context: dict[str, Any] = {"form": form, "account": account, "username": account.username}
    if decision == "unlock":
        users.unlock(by, account)
        messages.success(request, f"{account.username} can sign in again.")
        return redirect("users")
    if decision == "reset" and account != by:
        context["password"] = users.reset_password(by, account)
    elif decision:
        raise BadRequest
    elif form.is_valid():
        with reported(request, f"{account.username} is saved."):
            users.change_user(by, account, **form.cleaned_data)
        return redirect("users")
    return render(request, "administration/user.html", context)


@allow(ADMINISTRATORS)
def settings_page(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(ClinicSettings.load(), request.POST or None)
    if form.is_valid():
        with reported(request, "The settings are saved."):
            change_settings(user_of(request), **form.cleaned_data)
        return redirect("clinic-settings")
    return render(request, "administration/settings.html", {"form": form})


@allow(ADMINISTRATORS)
def tokens_page(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        secret, form = tokens.issue_token(user_of(request), **form.cleaned_data), TokenForm()
    context = {"form": form, "secret": secret, "tokens": Token.objects.select_related("user").order_by("created")}
    return render(request, "administration/tokens.html", context)


@allow(ADMINISTRATORS)
@require_POST
def revoke(request: HttpRequest, pk: UUID) -> HttpResponse:
    tokens.revoke_token(user_of(request), get_object_or_404(Token, pk=pk))
    messages.success(request, "The token no longer works.")
    return redirect("tokens")


@allow(ADMINISTRATORS)
def audit_page(request: HttpRequest) -> HttpResponse:
    """Its filter and paging go by POST, so that no patient's id enters a URL."""
    form = AuditFilterForm(request.POST)
    asked = form.cleaned_data if form.is_valid() else {}
    events = AuditEvent.objects.order_by("-pk")
    if asked.get("username"):
        events = events.filter(username=User.normalize_username(asked["username"]))
    if asked.get("action"):
        events = events.filter(action__icontains=asked["action"])
    if asked.get("number"):
        events = events.filter(patient_key__in=Patient.objects.filter(number=asked["number"]).values("pk"))
    audit(user_of(request), "viewed the audit log")
    page = Paginator(events, 100).get_page(request.POST.get("page"))
    patients = Patient.objects.in_bulk({event.patient_key for event in page if event.patient_key})
    rows = [(event, patients.get(event.patient_key), _details(event)) for event in page]
    return render(request, "administration/audit.html", {"form": form, "page": page, "rows": rows})


def _details(event: AuditEvent) -> str:
    values = {name: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for name, v in event.detail.items()}
    return "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in values.items())


urlpatterns = [
    path("", users_page, name="users"),
    path("users/<uuid:pk>/", user_page, name="user"),
    path("settings/", settings_page, name="clinic-settings"),
    path("tokens/", tokens_page, name="tokens"),
    path("tokens/<uuid:pk>/revoke/", revoke, name="token-revoke"),
    path("audit/", audit_page, name="audit"),
]
