"""Putting models, limits and intervals into use. Each change marks every patient's status for working out again."""

import hashlib
from dataclasses import asdict
from typing import Any

from django.db import transaction

from kerato.clinical.intervals import Intervals
from kerato.clinical.limits_file import parse_limits
from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError
from kerato.domain.text import decode
from kerato.models.file import model_text, parse_model
from kerato.models.rules import Use, source_refusal
from kerato.web.records.actions import Conflict
from kerato.web.records.audit import audit
from kerato.web.records.models import Adopted, ClinicSettings, User
from kerato.web.records.status import mark_all_stale


def model_file(content: bytes, source: str) -> Adopted:
    """Refuses a model that may score nobody in a clinic."""
    model = parse_model(content, source)
    validated = [(each.device, each.simulated or model.card.simulated) for each in model.card.performance]
    refusals = [source_refusal(model, device, simulated, use=Use.CLINIC) for device, simulated in validated]
    if all(refusals) and refusals[0]:
        raise KeratoError(refusals[0].text)
    kind = Adopted.Kind.RISK if model.is_risk else Adopted.Kind.STAGING
    return _adopted(kind, model.name, list(model.card.devices), model.card.simulated, model_text(model))


def limits_file(content: bytes, source: str) -> Adopted:
    limits = parse_limits(content, source)
    name = f"{device_label(limits.device)} limits{' (simulated)' if limits.simulated else ''}"
    return _adopted(Adopted.Kind.LIMITS, name, [limits.device], limits.simulated, decode(content, source))


def _adopted(kind: str, name: str, devices: list[str], simulated: bool, content: str) -> Adopted:
    digest = hashlib.sha256(content.encode()).hexdigest()
    known = Adopted.objects.filter(digest=digest).first()
    return known or Adopted(kind=kind, name=name, devices=devices, simulated=simulated, content=content, digest=digest)


@transaction.atomic
def put_into_use(user: User | None, adopted: Adopted) -> list[str]:
    """Returns the names of what it replaces: a namesake, or the device's progression model or limits."""
    ClinicSettings.lock()
    others = Adopted.objects.filter(in_use=True).exclude(digest=adopted.digest).defer("content")
    replaced = [other for other in others if other.name == adopted.name or _same_job(other, adopted)]
    if adopted.simulated and not all(other.simulated for other in replaced):
        raise KeratoError(f"A model from real eyes is in use as {adopted.name}. A simulated one cannot replace it.")
    Adopted.objects.filter(pk__in=[other.pk for other in replaced]).update(in_use=False)
    adopted.in_use = True
    adopted.save()
    names = [other.name for other in replaced]
    audit(user, "put into use", name=adopted.name, sha256=adopted.digest, replaces=names)
    _mark_patients(adopted, *replaced)
    return names


@transaction.atomic
def take_back(user: User, adopted: Adopted) -> None:
    Adopted.objects.filter(pk=adopted.pk).update(in_use=False)
    audit(user, "took out of use", name=adopted.name, sha256=adopted.digest)
    _mark_patients(adopted)


@transaction.atomic
def change_settings(user: User, version: int, intervals: Intervals, **others: Any) -> None:
    stored = ClinicSettings.lock()
    if version != stored.version:
        raise Conflict("Someone else changed the settings after you opened them. Reload the page, then try again.")
    if intervals != Intervals(**stored.intervals):
        mark_all_stale()
    values = {"intervals": asdict(intervals), **others}
    changed = {name: [getattr(stored, name), new] for name, new in values.items() if getattr(stored, name) != new}
    ClinicSettings.objects.update(version=version + 1, **values)
    audit(user, "changed the settings", **changed)


def _same_job(one: Adopted, other: Adopted) -> bool:
    alike = (one.kind, one.simulated) == (other.kind, other.simulated)
    return alike and one.kind != Adopted.Kind.STAGING and bool(set(one.devices) & set(other.devices))


def _mark_patients(*changed: Adopted) -> None:
    if any(adopted.kind != Adopted.Kind.STAGING for adopted in changed):  # no stored status holds a stage
        mark_all_stale()
