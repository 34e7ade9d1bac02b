"""The calculator: one model's inputs, typed or taken from a scan, and what the model makes of them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from kerato.clinical.grades import with_diagnosis
from kerato.clinical.screening import as_of
from kerato.domain.acuity import DECIMAL
from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.headers import ACUITIES
from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical
from kerato.geometry import corneal_maps, measure, rebuild
from kerato.models.file import Model
from kerato.models.inputs import Input
from kerato.models.score import Score
from kerato.reports.eye.drawings import cornea_html, score_html
from kerato.simulate.corneas import typical_shape
from kerato.simulate.exports import simulated_scan
from kerato.web.accounts.access import CLINICAL, EVERYONE, allow, user_of
from kerato.web.clinic.fields import (
    EYE_CHOICES,
    SEX_CHOICES,
    AcuityField,
    MeasureField,
    NumberField,
    labelled,
)
from kerato.web.clinic.panels import EyePanel
from kerato.web.clinic.patient import find_exam
from kerato.web.records.in_use import calculate, clinic_devices, models_in_use
from kerato.web.records.record import ExamRecord, open_record

# The worked examples of EMKLAS. Only the demo offers them: in a clinic, a forgotten box must not reassure.
_EXAMPLE_INPUTS = ("age_years", "sex", "cdva_decimal", "q_front_8mm", "thinnest_deviation_back_mm")
_EXAMPLES = {
    "healthy": (43, "f", 1.0, -0.20, 0.10),
    "early": (36, "m", 0.9, -0.48, 0.90),
    "mild": (52, "m", 0.6, -0.75, 0.94),
}
_DRAWABLE = ("q_front_8mm", "kmax_d", "thinnest_um", "thinnest_deviation_back_mm")
_CHOOSE = ("", "Choose…")


class InputsForm(forms.Form):
    """A box for each of the model's inputs. Typed values also need the facts that a scan would bring."""

    def __init__(self, model: Model, data: Mapping[str, Any] | None, initial: dict[str, Any], *, typed: bool) -> None:
        super().__init__(data, initial=initial)
        self.fields.update({term.name: _input_field(term) for term in model.inputs})
        if not typed:
            return
        own = clinic_devices()
        devices = [(name, device_label(name)) for name in dict.fromkeys([*own, *model.card.devices])]
        # A device is taken for granted only where the clinic has no other.
        self.fields["measured_on"] = forms.ChoiceField(choices=devices if len(own) == 1 else [_CHOOSE, *devices])
        if any(term.mirrored for term in model.inputs):
            self.fields["which_eye"] = forms.ChoiceField(label="Eye", choices=[_CHOOSE, *EYE_CHOICES])
        if model.is_risk:
            self.fields["is_untreated_cone"] = forms.BooleanField(label="The eye has keratoconus and is untreated")


@allow(EVERYONE)
def calculator_page(request: HttpRequest) -> HttpResponse:
    example = _EXAMPLES.get(request.GET.get("example", ""), _EXAMPLES["healthy"])
    return _page(request, dict(zip(_EXAMPLE_INPUTS, example, strict=True)) if settings.DEMO else {})


@allow(CLINICAL)
def calculator_from_scan(request: HttpRequest, pk: UUID, exam: UUID) -> HttpResponse:
    record = open_record(user_of(request), pk, "figure")
    scan = find_exam(record, exam)
    panel = EyePanel(record, scan.visit.eye, scan)
    initial: dict[str, Any] = {
        name: round(value, MEASURES[name].decimals + 2) for name, value in scan.visit.measures.items()
    }
    facts = asdict(as_of(scan.visit.clinical, scan.visit.date))
    initial |= {name: "yes" if fact else "no" for name, fact in facts.items() if isinstance(fact, bool)}
    return _page(request, initial | {"sex": scan.visit.sex}, scan, patient=record.patient, panel=panel)


def _page(
    request: HttpRequest, initial: dict[str, Any], scan: ExamRecord | None = None, **context: Any
) -> HttpResponse:
    models = models_in_use()
    devices = [scan.visit.device] if scan else clinic_devices()
    fitting = [model for model in models if not devices or devices[0] in model.card.devices]
    named = [model for model in models if model.name == request.GET.get("model")]
    withdrawn = "model" in request.GET and not named
    model = next(iter([*named, *fitting, *models]), None)
    context |= {
        "models": models,
        "model": model,
        "scan": scan,
        "withdrawn": withdrawn,
        "unserved": [name for name in devices if not any(name in each.card.devices for each in models)],
    }
    if model:
        form = InputsForm(model, None if withdrawn else request.POST or None, initial, typed=scan is None)
        context["form"] = form
        if settings.DEMO and not scan and {term.name for term in model.inputs} <= set(_EXAMPLE_INPUTS):
            context["examples"] = list(_EXAMPLES)
        if form.is_valid():
            values = {term.name: form.cleaned_data[term.name] for term in model.inputs if term.name != "sex"}
            eye = scan.visit.eye if scan else Eye(form.cleaned_data.get("which_eye", Eye.OD))
            score = _score(request, model, values, eye, form.cleaned_data, scan)
            context |= {"score": score, "score_line": score_html(score), **_typical_cornea(values, eye)}
    return render(request, "clinic/calculator.html", context)


def _score(
    request: HttpRequest, model: Model, values: dict[str, Any], eye: Eye, given: dict[str, Any], scan: ExamRecord | None
) -> Score:
    sex = Sex(given["sex"]) if "sex" in given else None
    if scan is None:
        clinical = Clinical(keratoconus=given.get("is_untreated_cone"))
        return calculate(
            user_of(request), model, values, device=given["measured_on"], eye=eye, sex=sex, clinical=clinical
        )
    visit = scan.visit
    clinical = with_diagnosis(visit.measures, as_of(visit.clinical, visit.date), visit.date)
    # The scan's other measures come too: acuity can put an eye beyond a model that does not take it as an input.
    measures = {**visit.measures, **values}
    return calculate(
        user_of(request),
        model,
        measures,
        device=visit.device,
        eye=eye,
        sex=sex,
        clinical=clinical,
        simulated=visit.simulated,
    )


def _input_field(term: Input) -> forms.Field:
    if term.levels:
        choices = SEX_CHOICES if term.name == "sex" else [(level, level) for level in term.levels]
        return forms.ChoiceField(label=term.label, choices=[_CHOOSE, *choices])
    trained = f"Trained on {' to '.join(term.show(end) for end in term.span)}".replace("-", "−")
    if term.name in ACUITIES:
        return AcuityField(label=labelled(term.label, "decimal"), scale=DECIMAL, help_text=f"{trained}. Or type 20/40.")
    if term.name in MEASURES:
        return MeasureField(MEASURES[term.name], help_text=trained)
    return NumberField(label=labelled(term.label, term.unit), help_text=trained)


def _typical_cornea(values: Mapping[str, Any], eye: Eye) -> dict[str, Any]:
    """The drawing, and its own measures, which fall short of extreme inputs. Empty if no input is about shape."""
    if not (shape := {name: values[name] for name in _DRAWABLE if name in values}):
        return {}
    try:
        cornea = rebuild(simulated_scan(typical_shape(eye, **shape), eye))
    except KeratoError:  # no smooth cornea has them all
        return {}
    drawn, _ = measure(cornea, eye)
    return {
        "cornea": cornea_html(cornea, corneal_maps(cornea), eye),
        "drawn": {name: drawn.get(name) for name in shape},
    }
