"""The models, noise limits and intervals that the clinic works by."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Count

from kerato.assessment.follow_up import PatientFollowUp, follow_patient
from kerato.clinical.intervals import Intervals
from kerato.clinical.limits import ClinicLimits
from kerato.clinical.limits_file import parse_limits
from kerato.domain.device import parse_device
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical, Visit
from kerato.models.file import Model, parse_model
from kerato.models.score import Score
from kerato.models.scoring import Use, score_eye
from kerato.web.records.audit import audit
from kerato.web.records.models import Adopted, ClinicSettings, EyeStatus, User


@dataclass(frozen=True)
class Rules:
    intervals: Intervals
    limits: tuple[ClinicLimits, ...]
    models: tuple[Model, ...]
    digests: Mapping[str, str]  # of each file, by name

    def models_for(self, visit: Visit) -> list[Model]:
        return [m for m in self.models if visit.device in m.card.devices and (visit.simulated or not m.card.simulated)]

    def follow(self, visits: Sequence[Visit], *, enrolled: bool) -> PatientFollowUp | None:
        if not visits:
            return None
        # The eyes may last have been scanned on different devices, and each device has its own model.
        latest = {visit.eye: visit for visit in visits if "kmax_d" in visit.measures and visit.accepted is not False}
        risk = {eye: next((m for m in self.models_for(visit) if m.is_risk), None) for eye, visit in latest.items()}
        eyes = {visit.eye for visit in visits}
        options: dict[str, Any] = {"limits": self.limits, "intervals": self.intervals, "enrolled": enrolled}
        found: dict[int, PatientFollowUp] = {}
        for eye in eyes:
            if id(model := risk.get(eye)) not in found:
                found[id(model)] = follow_patient(visits, today=datetime.date.today(), model=model, **options)
        results = (found[id(risk.get(eye))].of(eye) for eye in sorted(eyes))
        return PatientFollowUp(visits[0].patient, tuple(filter(None, results)))


def current_rules() -> Rules:
    adopted = list(Adopted.objects.filter(in_use=True).order_by("-created").values_list("pk", "name", "digest"))
    parsed = [parsed_file(key) for key, _, _ in adopted]
    return Rules(
        Intervals(**ClinicSettings.load().intervals),
        tuple(each for each in parsed if isinstance(each, ClinicLimits)),
        tuple(each for each in parsed if isinstance(each, Model)),
        {name: digest for _, name, digest in adopted},
    )


@lru_cache(maxsize=16)
def parsed_file(key: UUID) -> Model | ClinicLimits:
    adopted = Adopted.objects.get(pk=key)
    parse = parse_limits if adopted.kind == Adopted.Kind.LIMITS else parse_model
    return parse(adopted.content.encode(), adopted.name)


def models_in_use() -> tuple[Model, ...]:
    """Staging models first."""
    return tuple(sorted(current_rules().models, key=lambda model: model.is_risk))


def clinic_devices() -> list[str]:
    """The devices that the patients were last scanned on, the most used first."""
    devices = EyeStatus.objects.values("device").annotate(eyes=Count("device")).order_by("-eyes", "device")
    return [row["device"] for row in devices]


def calculate(
    user: User,
    model: Model,
    measures: Mapping[str, Any],
    *,
    device: str,
    eye: Eye | None = None,
    sex: Sex | None = None,
    clinical: Clinical = Clinical(),  # noqa: B008
    simulated: bool | None = None,
) -> Score:
    """Score values that were typed, or with `simulated` given, those of a scan. A category's value is its level."""
    use = Use.DEMO if simulated is None and settings.DEMO else Use.CLINIC
    score = score_eye(
        model,
        measures,
        device=parse_device(device),
        eye=eye,
        sex=sex,
        clinical=clinical,
        simulated=bool(simulated),
        use=use,
    )
    inputs = {term.name: sex if term.name == "sex" else measures.get(term.name) for term in model.inputs}
    audit(user, "calculated a score", model=model.name, device=device, inputs=inputs, shown=score.summary)
    return score
