"""Visual acuity. Kerato holds it as a decimal: 1.0 is 20/20, 6/6 and logMAR 0."""

import math
import re
import unicodedata

from kerato.domain.errors import KeratoError
from kerato.domain.words import compact, vocabulary

DECIMAL, LOGMAR = "decimal", "logmar"
SCALES = (DECIMAL, LOGMAR)
BEST_DECIMAL = 2.5
LOGMAR_RANGE = (-math.log10(BEST_DECIMAL), 3.0)

# Counting fingers and hand movement: Schulze-Bonsel et al. 2006 (recalled). Perception of light is not an acuity;
# 2.7 and 3.0 are the usual stand-ins, which keep such eyes in the worst grade.
LOW_VISION_LOGMAR = {"CF": 1.85, "HM": 2.3, "LP": 2.7, "NLP": 3.0}
_LOW_VISION = vocabulary(
    {
        "CF": "cf, fc, counting fingers, count fingers, counts fingers, finger counting",
        "HM": "hm, hand movement, hand movements, hand motion",
        "LP": "lp, pl, pol, light perception, perception of light",
        "NLP": "nlp, npl, no light perception, no perception of light",
    }
)
_DISTANCE = re.compile(r"(\s*(at|@))?\s*\d+([.,]\d+)?\s*(c?m|ft|feet)$", re.IGNORECASE)
# Letters gained or missed on the line, as in 6/9-2, do not change the line.
_SNELLEN = re.compile(r"(\d+(?:\.\d+)?)\s*/\s*(\d+(?:\.\d+)?)\s*(?:[+-]\s*\d?|p|pt)?", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/ .]+[^\W\d]{3,}.*|[^\W\d]{3,}[-/ .]+\d+|\d+([-/.])\d+\1\d+.*|[2-5]\d{4}")


def from_logmar(logmar: float) -> float:
    if not LOGMAR_RANGE[0] <= logmar <= LOGMAR_RANGE[1]:
        raise KeratoError(f"logMAR {logmar:g} is not a possible acuity. It runs from -0.39 to 3.")
    return 10.0**-logmar


def to_logmar(decimal: float) -> float:
    """A decimal acuity of 0 counts as no perception of light."""
    return 0.0 - math.log10(decimal) if decimal > 0 else LOW_VISION_LOGMAR["NLP"]


def snellen(decimal: float) -> str:
    return f"20/{20 * 10 ** to_logmar(decimal):.0f}"


def plain_number(text: str) -> float | None:
    """The value of an acuity written as a bare number, which does not show its scale."""
    typed = _tidy(text)
    return float(typed) if _NUMBER.fullmatch(typed) and not _DATE.fullmatch(typed) else None


def parse_acuity(text: str, scale: str | None = None) -> float:
    """Decimal acuity from a Snellen fraction, a low-vision word, or a number on the scale named."""
    typed = _tidy(text)
    if typed[:1].isalpha() and (word := _LOW_VISION.get(compact(_DISTANCE.sub("", typed[:60])))):
        return from_logmar(LOW_VISION_LOGMAR[word])
    if (fraction := _SNELLEN.fullmatch(typed)) and float(fraction[2]) > 0:
        decimal = float(fraction[1]) / float(fraction[2])
    elif (number := plain_number(typed)) is None:
        if _DATE.fullmatch(typed):
            raise KeratoError(
                f"'{text}' is a date, not an acuity: Excel probably changed a fraction such as 6/9. "
                "Format the column as text and type it again."
            )
        raise KeratoError(f"'{text}' is not an acuity. Write a number, a fraction such as 20/40 or 6/9, CF, HM or LP.")
    elif scale == LOGMAR:
        return from_logmar(number)
    elif scale == DECIMAL:
        decimal = number
    else:
        raise KeratoError(f"'{text}' could be decimal or logMAR acuity. Name the scale, or write a fraction.")
    if not 0 <= decimal <= BEST_DECIMAL:
        raise KeratoError(f"'{text}' is not a possible acuity. Decimal acuity runs from 0 to {BEST_DECIMAL}.")
    return decimal


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().replace(",", ".").replace("−", "-")
