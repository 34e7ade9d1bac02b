"""Form fields for what clinicians type."""

import datetime
from typing import Any

import pandas as pd
from django import forms
from django.utils import timezone

from kerato.domain.acuity import DECIMAL, LOGMAR, parse_acuity
from kerato.domain.catalogue import Measure
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex
from kerato.readers.tables.numbers import parse_measure
from kerato.reports.eye.findings import eye_heading

EYE_CHOICES = [(eye.value, eye_heading(eye)) for eye in Eye]
SEX_CHOICES = [(sex.value, sex.name.capitalize()) for sex in Sex]


class NumberField(forms.FloatField):
    """A text box, since browsers' number boxes drop a decimal comma or change with the mouse wheel."""

    widget = forms.TextInput(attrs={"autocomplete": "off"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.replace(",", ".").replace("−", "-"))


class MeasureField(NumberField):
    def __init__(self, measure: Measure, **options: Any) -> None:
        span = f"{measure.label} runs from {measure.show(measure.low)} to {measure.show(measure.high)}."
        super().__init__(
            label=labelled(measure.label, measure.unit),
            min_value=measure.low,
            max_value=measure.high,
            error_messages=dict.fromkeys(("min_value", "max_value"), span.replace("%", "%%")),
            **options,
        )
        self.measure = measure

    def to_python(self, value: Any) -> Any:
        """What is no plain number is read as a table's cell is, so 'plano' and '−1.25 D' will do."""
        try:
            return super().to_python(value and value.strip())
        except forms.ValidationError:
            [number] = parse_measure(pd.Series([value.strip()], dtype=object), self.measure, "", None).values
            if pd.isna(number):
                raise
            return float(number)


def labelled(label: str, unit: str) -> str:
    return f"{label}, {unit}" if unit else label


class AcuityField(forms.CharField):
    """Gives decimal acuity. A bare number is refused until `scale` says what it means."""

    widget = forms.TextInput(attrs={"autocomplete": "off"})

    def __init__(self, *, scale: str | None, **options: Any) -> None:
        super().__init__(**options)
        self.scale = scale

    def clean(self, value: Any) -> float | None:
        text = super().clean(value)
        try:
            return parse_acuity(text, self.scale) if text else None
        except KeratoError as error:
            raise forms.ValidationError(str(error)) from error


class AcuityScaleField(forms.ChoiceField):
    def __init__(self) -> None:
        super().__init__(
            label="Acuity numbers are",
            choices=[("", "Choose…"), (DECIMAL, "Decimal (1.0 is normal)"), (LOGMAR, "logMAR (0 is normal)")],
            required=False,
            help_text="20/40, 6/9, CF, HM and LP need no scale.",
        )


class DayField(forms.DateField):
    """The browser's own date box, which sends year first and so cannot swap day and month."""

    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def __init__(self, *, future: bool = False, **options: Any) -> None:
        super().__init__(input_formats=["%Y-%m-%d"], **options)
        self.future = future

    def validate(self, value: datetime.date | None) -> None:
        super().validate(value)
        today = timezone.localdate()
        if value and value > today and not self.future:
            raise forms.ValidationError("This date is in the future.")
        if value and not 1900 <= value.year <= today.year + 10:
            raise forms.ValidationError(f"Check the year, {value.year}.")


class YesNoField(forms.NullBooleanField):
    widget = forms.Select(choices=[("", "–"), ("true", "Yes"), ("false", "No")])


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Gives a list of uploads. An empty file is let through, for its reader names it and says what is wrong."""

    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> Any:
        if not data:
            raise forms.ValidationError("Choose at least one file.")
        return data
