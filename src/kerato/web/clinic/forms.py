"""The forms of a patient's record."""

import datetime
from typing import Any

from django import forms
from django.utils import timezone

from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.headers import ACUITIES
from kerato.domain.eye import Eye
from kerato.web.clinic.fields import (
    EYE_CHOICES,
    SEX_CHOICES,
    AcuityField,
    AcuityScaleField,
    DayField,
    FilesField,
    MeasureField,
    YesNoField,
)
from kerato.web.records.models import Entry, Treatment
from kerato.web.records.models.patients import NAME_LENGTH

_REFRACTION = ("sphere_d", "cylinder_d", "refraction_axis_deg")
_FACTS = {
    "keratoconus": "Diagnosed keratoconus",
    "refraction_from_cone": "Refraction is due to the cone",
    "recent_lens_wear": "Recent contact lens wear",
    "scar": "Central scar",
    "dystrophy": "Corneal dystrophy",
}


class DetailsForm(forms.Form):
    number = forms.CharField(
        label="Patient id", max_length=NAME_LENGTH, help_text="As it is typed into the tomographer."
    )
    last_name = forms.CharField(required=False, max_length=NAME_LENGTH)
    first_name = forms.CharField(required=False, max_length=NAME_LENGTH)
    birth_date = DayField(required=False, help_text="Scans join a patient by id and birth date.")
    sex = forms.ChoiceField(required=False, choices=[("", "Not known"), *SEX_CHOICES])


class ExaminationForm(forms.Form):
    """Both eyes on one day. A box left empty records nothing."""

    date = DayField(initial=timezone.localdate)
    scale = AcuityScaleField()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        scale = self.data.get("scale")
        for eye in Eye:
            fields = {
                **{name: AcuityField(label=MEASURES[name].label, scale=scale, required=False) for name in ACUITIES},
                **{name: MeasureField(MEASURES[name], required=False) for name in _REFRACTION},
                **{name: YesNoField(label=label, required=False) for name, label in _FACTS.items()},
            }
            self.fields.update({f"{eye}-{name}": field for name, field in fields.items()})

    def by_eye(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(label, [field for field in self if field.name.startswith(eye)]) for eye, label in EYE_CHOICES]

    def clean(self) -> None:
        if self.errors:
            raise forms.ValidationError("Nothing was saved. Correct the marked boxes.")
        if not self.entries():
            raise forms.ValidationError("Nothing is filled in for either eye.")

    def entries(self) -> list[Entry]:
        entries = [
            Entry(
                eye=eye,
                date=self.cleaned_data["date"],
                measures=self._given(eye, *ACUITIES, *_REFRACTION),
                facts=self._given(eye, *_FACTS),
            )
            for eye in Eye
        ]
        return [entry for entry in entries if entry.measures or entry.facts]

    def _given(self, eye: Eye, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := self.cleaned_data[f"{eye}-{name}"]) is not None}


class TreatmentForm(forms.Form):
    eyes = forms.MultipleChoiceField(choices=EYE_CHOICES, widget=forms.CheckboxSelectMultiple)
    treatment = forms.ChoiceField(choices=[("", "Choose…"), *Treatment.choices])
    date = DayField(future=True, help_text="Follow-up starts again 6 months later. A date to come is kept as a plan.")

    def entries(self) -> list[Entry]:
        given = self.cleaned_data
        return [Entry(eye=eye, date=given["date"], treatment=given["treatment"]) for eye in given["eyes"]]


class NoteForm(forms.Form):
    note = forms.CharField(max_length=4000, widget=forms.Textarea(attrs={"rows": 2}))

    def entries(self) -> list[Entry]:
        return [Entry(eye="", date=timezone.localdate(), note=self.cleaned_data["note"])]


class NextVisitForm(forms.Form):
    date = DayField(label="Next visit", future=True, required=False, help_text="Leave it empty to follow the rule.")

    def clean_date(self) -> datetime.date | None:
        date = self.cleaned_data["date"]
        if date and date < timezone.localdate():
            raise forms.ValidationError("This date has passed.")
        return date


class UploadForm(forms.Form):
    exports = FilesField(label="Export files", help_text="For a Pentacam, the ELE file, with CUR and PAC if any.")
    eye = forms.ChoiceField(
        required=False, choices=[("", "As the file says"), *EYE_CHOICES], help_text="Sirius files name no eye."
    )
    date = DayField(required=False, help_text="Only for a file that holds no date.")
