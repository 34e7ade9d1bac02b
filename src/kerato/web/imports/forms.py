"""The forms of the Import and Inbox pages."""

from collections.abc import Mapping
from typing import Any

from django import forms

from kerato.web.answers import MEANINGS, AnswersForm
from kerato.web.clinic.fields import EYE_CHOICES, DayField
from kerato.web.records.models import Import

_COLUMN = "column:"


class ImportAnswersForm(AnswersForm):
    device = forms.CharField(
        max_length=60, required=False, help_text="For a table or a Phoenix export that names none."
    )
    by_id_alone = forms.BooleanField(
        label="Match a table's rows by patient id alone where they have no date of birth", required=False
    )

    def __init__(self, batch: Import, data: Mapping[str, Any] | None) -> None:
        super().__init__(data, initial=batch.options)
        self.given_columns = batch.options.get("columns", {})

    def clean(self) -> dict[str, Any]:
        posted = {key.removeprefix(_COLUMN): self.data[key].strip() for key in self.data if key.startswith(_COLUMN)}
        columns = {header: name for header, name in {**self.given_columns, **posted}.items() if name}
        for header, name in columns.items():
            if name not in MEANINGS or not header.isprintable():
                raise forms.ValidationError(f"'{name[:60]}' is not in the list of meanings. Choose one from it.")
        self.cleaned_data["columns"] = columns
        return super().clean()


class MissingFactsForm(forms.Form):
    """What a Sirius export leaves out."""

    eye = forms.ChoiceField(choices=[("", "Choose…"), *EYE_CHOICES])
    date = DayField(label="Date of the scan")
