"""The demo's accounts, models and patients. They enter through the same imports and actions as real ones."""

import datetime

import numpy as np
from axes.utils import reset
from django.contrib.auth.hashers import make_password
from django.db import transaction

from kerato.models.file import load_model, model_text
from kerato.web.accounts.users import random_password
from kerato.web.records.adoption import model_file, put_into_use
from kerato.web.records.models import Import, Role, User

ACCOUNTS = {"demo": Role.ADMINISTRATOR, "clinician": Role.CLINICIAN, "researcher": Role.RESEARCHER}


def open_demo() -> str:
    """Fill the clinic if it is empty, and return a new password for its three accounts."""
    password = random_password()
    hashed = make_password(password)
    with transaction.atomic():
        for username, role in ACCOUNTS.items():
            standing = {"password": hashed, "role": role, "is_active": True, "must_change_password": False}
            User.objects.update_or_create(username=username, defaults=standing)
            reset(username=username)
        if not Import.objects.exists():
            fill(User.objects.get(username="clinician"))
    return password


def fill(clinician: User, *, registry: bool = True) -> None:
    from kerato.web.demo.registry import import_registry
    from kerato.web.demo.stories import tell_stories

    today = datetime.date.today()
    for name in ("progression-demo", "emklas-demo"):
        put_into_use(None, model_file(model_text(load_model(name)).encode(), name))
    tell_stories(clinician, today)
    if registry:
        import_registry(clinician, today, np.random.default_rng(7))
