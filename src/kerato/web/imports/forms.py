"""The forms of the Import and Inbox pages."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms

from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.readers.tables.layout import IGNORE
from kerato.web.answers import AnswersForm, in_form_words
from kerato.web.clinic.fields import EYE_CHOICES, DayField
from kerato.web.records.models import Import

MEANINGS = {
    IGNORE: "Do not read it",
    **{name: field.label for name, field in FIELDS.items()},
    **{name: measure.label for name, measure in MEASURES.items()},
}
_COLUMN = "column:"
_PHRASES = {
    r" or --column HEADER=(\w+)": r" or “\1”",
    r"--column HEADER=(\w+)": r"that column the meaning “\1”",
    r'--column "[^"]*=(\w+)"': r"it the meaning “\1”",
    r"give --column\b": "give it another meaning",
    r"--column says": "You can say",
    r"--column names": "A meaning is given for",
}


def in_preview_words(message: str) -> str:
    """The preview has a box beside each column where the command line has --column."""
    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    return in_form_words(message)


class ImportAnswersForm(AnswersForm):
    device = forms.CharField(max_length=60, required=False, help_text="For a table that names none, such as Pentacam.")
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
