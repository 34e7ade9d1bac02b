"""The questions that a file can leave open, as form fields. They are the command line's table options."""

from collections.abc import Mapping
from typing import Any

from django import forms

from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.errors import KeratoError
from kerato.domain.hints import without_hints
from kerato.domain.table import TableOptions
from kerato.readers.tables.layout import IGNORE
from kerato.web.clinic.fields import labelled

_TREATMENTS = ("cxl", "cxl_date", "surgery", "surgery_date")  # which a table with a row a patient must give an eye
_FROM_FILE = ("", "As the file shows")
DATE_ORDERS = [_FROM_FILE, ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")]
REMARKS_LISTED = 200
# What a column can be said to hold.
MEANINGS = {
    IGNORE: "Do not read it",
    **{name: field.label for name, field in FIELDS.items()},
    **{name: labelled(measure.label, measure.unit) for name, measure in MEASURES.items()},
    **{f"{name} {eyes}": f"{FIELDS[name].label}, {eyes}" for name in _TREATMENTS for eyes in ("OD", "OS", "OU")},
}


class AnswersForm(forms.Form):
    date_order = forms.ChoiceField(choices=DATE_ORDERS, required=False)
    acuity_scale = forms.ChoiceField(choices=[_FROM_FILE, ("decimal", "Decimal"), ("logmar", "logMAR")], required=False)
    decimal_mark = forms.ChoiceField(choices=[_FROM_FILE, ("point", "Point"), ("comma", "Comma")], required=False)
    eye_codes = forms.CharField(max_length=60, required=False, help_text="Right, then left, such as 1,2.")
    sex_codes = forms.CharField(max_length=60, required=False, help_text="Male, then female, such as 1,0.")
    sheet = forms.CharField(max_length=60, required=False, help_text="Of a workbook that has several.")

    def clean(self) -> dict[str, Any]:
        try:
            table_options(self.cleaned_data)
        except KeratoError as error:
            raise forms.ValidationError(without_hints(str(error))) from None
        return self.cleaned_data


def table_options(answers: Mapping[str, Any]) -> TableOptions:
    given = {name: answers.get(name) or None for name in AnswersForm.base_fields}
    codes = {name: text.split(",") for name in ("eye_codes", "sex_codes") if (text := given[name])}
    return TableOptions(columns=answers.get("columns") or {}, **given | codes)
