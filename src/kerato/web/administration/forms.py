"""The forms of the Administration pages."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings

from kerato.clinical.intervals import INTERVAL_LABELS, MAX_MONTHS, Intervals
from kerato.domain.errors import KeratoError
from kerato.web.answers import DATE_ORDERS
from kerato.web.records.models import ClinicSettings, Role, User
from kerato.web.roles import ROLE_CHOICES

_ROLES = "A researcher runs studies and never sees names or birth dates. An administrator can do everything."


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=60, widget=forms.TextInput(attrs={"autocomplete": "off"}))
    full_name = forms.CharField(max_length=120, required=False)
    role = forms.ChoiceField(choices=ROLE_CHOICES, initial=Role.CLINICIAN, help_text=_ROLES)


class UserForm(forms.Form):
    full_name = forms.CharField(max_length=120, required=False)
    role = forms.ChoiceField(choices=ROLE_CHOICES, help_text=_ROLES)
    is_active = forms.BooleanField(label="May sign in", required=False)


class TokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=80)
    user = forms.ModelChoiceField(
        User.objects.filter(is_active=True).order_by("username"), label="Acts as", empty_label="Choose…"
    )


class SettingsForm(forms.Form):
    version = forms.IntegerField(widget=forms.HiddenInput)
    idle_minutes = forms.IntegerField(label="Sign out when idle for, minutes", min_value=2, max_value=240)
    watched_folder = forms.CharField(
        max_length=500, required=False, help_text="A full path on the server. Exports saved there are imported."
    )
    watched_date_order = forms.ChoiceField(label="Dates in its files", choices=DATE_ORDERS, required=False)

    def __init__(self, stored: ClinicSettings, data: Any) -> None:
        initial = {name: getattr(stored, name) for name in self.base_fields} | asdict(Intervals(**stored.intervals))
        super().__init__(data, initial=initial)
        for name, label in INTERVAL_LABELS.items():
            title, _, when = label.partition(": ")
            self.fields[name] = forms.IntegerField(
                label=f"{title}, months", help_text=when[0].upper() + when[1:], min_value=1, max_value=MAX_MONTHS
            )

    @property
    def interval_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in INTERVAL_LABELS]

    @property
    def other_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in INTERVAL_LABELS]

    def clean_watched_folder(self) -> str:
        typed = self.cleaned_data["watched_folder"]
        if typed and "watched_folder" in self.changed_data:
            if not (Path(typed).is_absolute() and Path(typed).is_dir()):
                raise forms.ValidationError("The server has no such folder. Give its full path.")
            folder, data = Path(typed).resolve(), settings.SITE.folder
            if data.is_relative_to(folder) or folder.is_relative_to(data):
                raise forms.ValidationError("It must be apart from Kerato's own data folder.")
        return typed

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors:
            try:
                given["intervals"] = Intervals(**{name: given.pop(name) for name in INTERVAL_LABELS})
            except KeratoError as error:
                raise forms.ValidationError(str(error)) from None
        return given


class AuditFilterForm(forms.Form):
    username = forms.CharField(label="User", max_length=60, required=False)
    number = forms.CharField(label="Patient id", required=False, widget=forms.TextInput(attrs={"autocomplete": "off"}))
    action = forms.CharField(label="Action contains", max_length=60, required=False)
