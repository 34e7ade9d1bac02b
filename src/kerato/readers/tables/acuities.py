"""Columns of visual acuity. The scale comes from the header or an option, or is the only one that fits."""

from collections.abc import Callable

import pandas as pd

from kerato.domain.acuity import DECIMAL, LOGMAR, LOGMAR_RANGE, SCALES, parse_acuity, plain_number
from kerato.readers.tables.cells import Distinct, Doubt, Parsed

_USUAL_LOGMAR_BELOW = 0.35
_FEWEST_PAIRS = 30
_AGREEING_SHARE = 0.95


def parse_acuities(cells: pd.Series, stated: str, option: str | None, paired: Callable[[], str | None]) -> Parsed:
    distinct = Distinct(cells)
    numbers = {text: number for text in distinct.texts if (number := plain_number(text)) is not None}
    scale, evidence = stated if stated in SCALES else option, ""
    if scale is None and numbers:
        # One stray minus in a column of good decimal acuities is a slip, not a scale.
        below_zero = any(LOGMAR_RANGE[0] <= number < 0 for number in numbers.values())
        if below_zero and distinct.parse(numbers.get, "float64").values.median() < _USUAL_LOGMAR_BELOW:
            scale, evidence = LOGMAR, ", as some values are below 0"
        elif scale := paired():
            evidence = ", as correction would otherwise make nearly every eye see worse"
        else:
            raise Doubt(
                "acuity could be decimal or logMAR: 1.0 is normal vision in one and 20/200 in the other",
                "Set the acuity scale (--acuity-scale decimal or logmar), or name it in the header.",
                next(iter(numbers)),
            )
    parsed = distinct.parse(lambda text: parse_acuity(text, scale), "float64")
    if numbers and (scale == LOGMAR or stated != DECIMAL):
        parsed.remarks.append(("logMAR to decimal" if scale == LOGMAR else "decimal") + evidence)
    if len(numbers) < len(distinct.texts) and parsed.values.count():
        parsed.remarks.append("fractions and CF, HM, LP to decimal")
    return parsed


def scale_of_pair(corrected: pd.Series, uncorrected: pd.Series) -> str | None:
    """Spectacles help, so many eyes with both acuities show which way the scale runs."""
    with_glasses, without = (
        Distinct(cells).parse(plain_number, "float64").values for cells in (corrected, uncorrected)
    )
    higher, lower = (with_glasses > without).sum(), (with_glasses < without).sum()
    if higher + lower < _FEWEST_PAIRS or max(higher, lower) < _AGREEING_SHARE * (higher + lower):
        return None
    return DECIMAL if higher > lower else LOGMAR
