"""Signing in and out, and changing one's password."""

import time
from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from kerato.web.accounts.access import EVERYONE, allow, public, user_of
from kerato.web.accounts.users import attempted_username
from kerato.web.records.audit import audit
from kerato.web.records.models import User
from kerato.web.settings import LOCKOUT_FAILURES, LOCKOUT_MINUTES


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The username or the password is wrong."}


class SignIn(auth.LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        self.request.session["active_at"] = time.time()
        audit(user_of(self.request), "signed in")
        return response

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # An unknown name is not kept: it may be a password typed into the wrong box.
        if user := User.objects.filter(username=form.cleaned_data.get("username", "").casefold()).first():
            audit(user, "failed to sign in")
        return super().form_invalid(form)


def locked_out(request: HttpRequest, *arguments: Any) -> HttpResponse:
    context = {
        "form": SignInForm(initial={"username": attempted_username(request, None)}),
        "locked": {"failures": LOCKOUT_FAILURES, "minutes": LOCKOUT_MINUTES},
    }
    return render(request, "accounts/login.html", context, status=429)


@allow(EVERYONE)
def password(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = PasswordChangeForm(user, request.POST or None)
    if form.is_valid() and form.cleaned_data["old_password"] == form.cleaned_data["new_password1"]:
        form.add_error("new_password1", "Choose a password other than the old one.")
    if not form.is_valid():
        return render(request, "accounts/password.html", {"form": form})
    form.save(commit=False)
    user.must_change_password = False
    with transaction.atomic():
        user.save(update_fields=["password", "must_change_password"])
        audit(user, "changed their password")
    update_session_auth_hash(request, user)
    messages.success(request, "Your password is changed, and your other sessions are signed out.")
    return redirect("worklist")


urlpatterns = [
    path("login/", public(SignIn.as_view()), name="login"),
    path("logout/", allow(EVERYONE)(auth.LogoutView.as_view()), name="logout"),
    path("password/", password, name="password"),
]
