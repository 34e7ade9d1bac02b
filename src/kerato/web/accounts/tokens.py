"""Tokens for the JSON API."""

import datetime
import hashlib
import secrets

from django.db import transaction

from kerato.web.records.audit import audit
from kerato.web.records.models import Token, User


@transaction.atomic
def issue_token(by: User | None, user: User, name: str) -> str:
    """Returns the secret, which cannot be seen again."""
    secret = f"kerato_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=_digest(secret))
    audit(by, "issued a token", account=user.username, name=name)
    return secret


@transaction.atomic
def revoke_token(by: User, token: Token) -> None:
    audit(by, "revoked a token", account=token.user.username, name=token.name)
    token.delete()


def token_user(secret: str) -> User | None:
    token = Token.objects.filter(digest=_digest(secret), user__is_active=True).select_related("user").first()
    if token is None:
        return None
    if token.last_used != (today := datetime.date.today()):
        Token.objects.filter(pk=token.pk).update(last_used=today)
    return token.user


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
