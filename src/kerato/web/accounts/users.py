"""Changes to accounts."""

import secrets
from typing import Any

from axes.models import AccessAttempt
from axes.utils import reset
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

from kerato.domain.errors import KeratoError
from kerato.web.records.audit import audit
from kerato.web.records.models import Role, User

_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"


def random_password() -> str:
    """79 bits, in groups that are easy to read out."""
    return "-".join("".join(secrets.choice(_UNMISTAKABLE) for _ in range(4)) for _ in range(4))


def add_user(by: User | None, username: str, role: str, full_name: str = "", password: str | None = None) -> str:
    """Returns the password. A random one must be changed at the first sign-in."""
    user = User(username=User.normalize_username(username), role=role, full_name=full_name)
    user.must_change_password = password is None
    password = random_password() if password is None else password
    user.set_password(password)
    try:
        user.full_clean()
        validate_password(password, user)
    except ValidationError as error:
        raise KeratoError(" ".join(error.messages)) from None
    with transaction.atomic():
        user.save()
        audit(by, "added a user", account=user.username, role=role)
    return password


@transaction.atomic
def change_user(by: User, user: User, *, full_name: str, role: str, is_active: bool) -> None:
    others = User.objects.select_for_update().filter(role=Role.ADMINISTRATOR, is_active=True)
    if not (role == Role.ADMINISTRATOR and is_active) and all(other.pk == user.pk for other in others):
        raise KeratoError("The clinic needs one administrator who can sign in. Appoint another one first.")
    User.objects.filter(pk=user.pk).update(full_name=full_name, role=role, is_active=is_active)
    audit(by, "changed a user", account=user.username, role=role, may_sign_in=is_active)


def reset_password(by: User | None, user: User) -> str:
    """Ends the user's sessions, and returns a password that serves for one sign-in."""
    password = random_password()
    user.set_password(password)
    user.must_change_password = True
    with transaction.atomic():
        user.save(update_fields=["password", "must_change_password"])
        reset(username=user.username)
        audit(by, "reset a password", account=user.username)
    return password


@transaction.atomic
def unlock(by: User, user: User) -> None:
    reset(username=user.username)
    audit(by, "unlocked a user", account=user.username)


def locked_usernames() -> set[str]:
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    failures = recent.values("username").annotate(count=Sum("failures_since_start"))
    return {row["username"] for row in failures if row["count"] >= settings.AXES_FAILURE_LIMIT}


def attempted_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Failures count against the account however its name was capitalised."""
    return User.normalize_username((credentials or request.POST).get("username"))
