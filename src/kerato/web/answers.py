"""The questions that a file can leave open, as form fields. They are the command line's table options."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms

from kerato.domain.errors import KeratoError
from kerato.domain.table import TableAccount, TableOptions

_FROM_FILE = ("", "As the file shows")
DATE_ORDERS = [_FROM_FILE, ("dmy", "Day first"), ("mdy", "Month first")]
_LISTED = 200
_OPTION = re.compile(r"`?--([a-z]+(?:-[a-z]+)*)`?(?: NAME| [A-Z]+,[A-Z]+| dmy or mdy)?")
_CODES_EXAMPLE = re.compile(r"--(?:eye|sex)-codes (?=\w,\w\b)")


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
            raise forms.ValidationError(in_form_words(str(error))) from None
        return self.cleaned_data


def table_options(answers: Mapping[str, Any]) -> TableOptions:
    given = {name: answers.get(name) or None for name in AnswersForm.base_fields}
    codes = {name: text.split(",") for name in ("eye_codes", "sex_codes") if (text := given[name])}
    return TableOptions(columns=answers.get("columns") or {}, **given | codes)


def in_form_words(message: str) -> str:
    """Readers name the option that settles a doubt. On a page, --date-order is the box 'Date order'."""
    message = _CODES_EXAMPLE.sub("", message)
    return _OPTION.sub(lambda option: f"“{option[1].replace('-', ' ').capitalize()}”", message)


def remarks_on(account: TableAccount) -> list[str]:
    remarks = [note.text for note in account.notes]
    for title, problems in (("Left out", account.problems), ("Read as missing", account.blanked)):
        remarks += [f"{title}: {problem.text}" for problem in problems[:_LISTED]]
        if len(problems) > _LISTED:
            remarks.append(f"{title}: {len(problems) - _LISTED:,} more.")
    return remarks
