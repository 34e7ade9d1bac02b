"""The settings of a study, on the records or on an uploaded table."""

from collections.abc import Mapping
from typing import Any

from django import forms

from kerato.domain.device import MS39, ORBSCAN, PENTACAM, SIRIUS, device_label, parse_device
from kerato.domain.errors import KeratoError
from kerato.models.file import builtin_names, load_model
from kerato.stats.nested.plan import FILTERS, LEARNERS
from kerato.web.records.in_use import clinic_devices
from kerato.web.records.models import Adopted, Study
from kerato.web.studies.cohorts import HEALTHY

_GROUPS = {"stage": f"{HEALTHY},early,mild", "group": f"{HEALTHY},keratoconus"}
_OTHER = "other"


def _text(label: str, help_text: str, *, required: bool = False) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=required, max_length=5000)


def _ticks(label: str, choices: Mapping[str, str]) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=label, choices=list(choices.items()), initial=list(choices), widget=forms.CheckboxSelectMultiple
    )


class StudyForm(forms.Form):
    def __init__(self, kind: str, on_records: bool, data: Any, files: Any, initial: dict[str, Any], kept: str) -> None:
        """`kept` names the table of an earlier study, which serves again unless another is chosen."""
        super().__init__(data, files, initial=initial)
        fields = self.fields
        others = [] if on_records else [PENTACAM, SIRIUS, MS39, ORBSCAN, initial.get("device", PENTACAM)]
        choices = [(name, device_label(name)) for name in dict.fromkeys([*clinic_devices(), *others])]
        if on_records:
            fields["device"] = forms.ChoiceField(choices=choices)
        else:
            help_text = f"Leave it empty to use {kept} again." if kept else "CSV or Excel."
            fields["table"] = forms.FileField(required=not kept, help_text=help_text)
            fields["device"] = forms.ChoiceField(choices=[("", "Choose…"), *choices, (_OTHER, "Another device")])
            fields["device_name"] = forms.CharField(label="Name of another device", required=False, max_length=60)
        if kind == Study.Kind.VALIDATION:
            fields["model"] = forms.ChoiceField(choices=_models(on_records))
        if kind != Study.Kind.REPEATABILITY:
            fields.update(self._labels(kind, on_records))
        if kind in (Study.Kind.STAGING, Study.Kind.PROGRESSION):
            fields.update(self._method(kind))
        if kind == Study.Kind.STAGING and not on_records:
            fields["categories"] = _text("Categories", "Predictors whose numbers are codes, such as a centre's.")
        fields["seed"] = forms.IntegerField(
            min_value=0, max_value=2**31, initial=0, help_text="The same seed gives the same results."
        )

    @staticmethod
    def _labels(kind: str, on_records: bool) -> dict[str, forms.Field]:
        if on_records:
            choices = [("stage", "Healthy, early, mild (as in EMKLAS)"), ("group", "Healthy, keratoconus")]
            help_text = "From the recorded diagnosis. Early and mild are RETICS I and II, by acuity."
            groups = forms.ChoiceField(label="Groups", choices=choices, help_text=help_text)
            return {} if kind == Study.Kind.PROGRESSION else {"outcome": groups}
        staging, progression = kind == Study.Kind.STAGING, kind == Study.Kind.PROGRESSION
        visits = (
            "Leave it empty for a table of visits, which Kerato labels." if progression else "The column of labels."
        )
        fields: dict[str, forms.Field] = {"outcome": _text("Outcome", visits, required=not progression)}
        if not progression:
            fields["levels"] = _text(
                "Levels", "The labels, healthy first: healthy,early,mild or 0,1.", required=staging
            )
        if not staging:
            fields["positive"] = _text("Positive", "The outcome's label for progression.")
        fields["patient"] = _text(
            "Patient", "Its header, if Kerato does not find it; or none, if no patient has two rows."
        )
        for name in ("outcome", "patient"):
            fields[name].widget.attrs["list"] = "headers"
        return fields

    @staticmethod
    def _method(kind: str) -> dict[str, forms.Field]:
        fields: dict[str, forms.Field] = {
            "predictors": _text("Predictors", "Names with commas between. Empty is every measure that Kerato knows."),
            "protocol": forms.ChoiceField(
                choices=[("", "Kerato's"), ("paper", "As published, for comparison only")], required=False
            ),
        }
        if kind == Study.Kind.STAGING:
            choices = [("", "Choose by AIC"), ("emklas", "The five of EMKLAS")]
            return {"preset": forms.ChoiceField(label="Inputs", choices=choices, required=False), **fields}
        return fields | {"learners": _ticks("Learners", LEARNERS), "filters": _ticks("Filters", FILTERS)}

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("device") == _OTHER:
            if not given.get("device_name"):
                raise forms.ValidationError("Give the name of the device.")
            try:
                given["device"] = parse_device(given["device_name"])
            except KeratoError as error:
                self.add_error("device_name", str(error))
        if given.get("preset") and given.get("predictors"):
            self.add_error("predictors", "Leave this empty, or set “Inputs” to “Choose by AIC”.")
        if "table" not in self.fields and given.get("outcome"):
            given["levels"] = _GROUPS[given["outcome"]]
        return given


def _models(on_records: bool) -> list[tuple[str, str]]:
    """The records are labelled by stage only, so they cannot test a risk model."""
    kinds = [Adopted.Kind.STAGING] if on_records else [Adopted.Kind.STAGING, Adopted.Kind.RISK]
    adopted = Adopted.objects.filter(kind__in=kinds).order_by("-in_use", "-created").values_list("pk", "name")
    models = {name: load_model(name) for name in builtin_names()}
    builtin = sorted((model.card.simulated, name) for name, model in models.items())
    return [(f"adopted:{key}", name) for key, name in adopted] + [
        (f"builtin:{name}", f"{name} ({'for simulated eyes only' if simulated else 'built in'})")
        for simulated, name in builtin
        if not (on_records and models[name].is_risk)
    ]
