"""Check cases: made-up eyes with their answers, which show that a file still means what it meant when written."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from kerato.models.inputs import Input, design_matrix, term_columns, typical_row
from kerato.models.parameters import Parameters
from kerato.models.part import Name, Number, Plain, Share

_CASES = 12
_ROUNDING = 1e-6  # relative, so that an edit shows even where a probability is tiny


class CheckCase(Plain):
    inputs: dict[Name, Number | Name]  # temporal-positive
    probabilities: tuple[Share, ...]
    intervals: tuple[tuple[Share, Share], ...] | None = None
    tolerance: float = Field(default=1e-12, gt=0, le=0.01)  # raise it for answers copied from a paper's rounded figures


def check_cases(parameters: Parameters, inputs: Sequence[Input]) -> tuple[CheckCase, ...]:
    """Cases from near the typical eye out to the whole training range. None is a patient's row."""
    rng = np.random.default_rng(0)
    reach = np.linspace(0.1, 1, _CASES)
    typical = typical_row(inputs)
    values: dict[str, list] = {}
    for term, places in zip(inputs, term_columns(inputs), strict=True):
        if term.levels:
            values[term.name] = [term.levels[-1 - case % len(term.levels)] for case in range(_CASES)]
        else:
            drawn = typical[places[0]] + reach * (rng.uniform(*term.span, _CASES) - typical[places[0]])
            values[term.name] = [float(f"{value:.6g}") for value in drawn]
    X = design_matrix(inputs, values, None, _CASES)
    intervals = parameters.intervals(X, inputs)
    return tuple(
        CheckCase(
            inputs={name: column[case] for name, column in values.items()},
            probabilities=answer,
            intervals=intervals[case].tolist() if intervals is not None and case < 2 else None,
        )
        for case, answer in enumerate(parameters.probabilities(X, inputs).clip(0, 1).tolist())
    )


def replay(cases: Sequence[CheckCase], parameters: Parameters, inputs: Sequence[Input], levels: int) -> None:
    for number, case in enumerate(cases, 1):
        if set(case.inputs) != {term.name for term in inputs} or len(case.probabilities) != levels:
            raise ValueError(f"check case {number} needs a value for each input and a probability for each level")
        for term in inputs:
            if (value := case.inputs[term.name]) not in term.levels and (term.levels or isinstance(value, str)):
                raise ValueError(f"check case {number} gives '{term.name}' the value '{value}', which it cannot take")
    values = {term.name: [case.inputs[term.name] for case in cases] for term in inputs}
    X = design_matrix(inputs, values, None, len(cases))
    answers, intervals = parameters.probabilities(X, inputs), parameters.intervals(X, inputs)
    for place, case in enumerate(cases):
        if not _agree(answers[place], case.probabilities, case.tolerance):
            given, stored = (", ".join(f"{p:.7g}" for p in each) for each in (answers[place], case.probabilities))
            raise ValueError(f"check case {place + 1} gives {given}, where the file says {stored}")
        if case.intervals is not None and (
            intervals is None or not _agree(intervals[place], case.intervals, case.tolerance)
        ):
            raise ValueError(f"check case {place + 1} gives other intervals than the file says")


def _agree(given: np.ndarray, stored: tuple, tolerance: float) -> bool:
    return given.shape == np.shape(stored) and np.allclose(given, stored, rtol=_ROUNDING, atol=tolerance)
