"""What a header names, and in which unit."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from kerato.domain.acuity import DECIMAL, LOGMAR
from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.catalogue.synonyms import RADIUS_SYNONYMS, SYNONYMS, WEAK_SYNONYMS
from kerato.domain.catalogue.units import UNIT_WORDS, conversion
from kerato.domain.words import compact, vocabulary, words

ACUITIES = ("cdva_decimal", "udva_decimal", "lens_acuity_decimal")
SNELLEN = "snellen"
LONGEST_HEADER = 200

_SCALE_WORDS = {"decimal": DECIMAL, "dec": DECIMAL, "dezimal": DECIMAL, "logmar": LOGMAR, "snellen": SNELLEN}
# A reminder of how to fill a column in: (OD/OS), (dd/mm/yyyy), [1=male, 2=female].
_REMINDER = re.compile(r"[(\[][^()\[\]]*([/=]|yy|hh)[^()\[\]]*[)\]]", re.IGNORECASE)
_BASELINE_WORDS = ("baseline", "preop")


@dataclass(frozen=True)
class Match:
    name: str
    unit: str = ""  # or the scale of an acuity; empty where the header states none
    weak: bool = False  # any other column that claims the name comes first


@lru_cache(maxsize=4096)
def recognise(header: str) -> Match | None:
    """Only whole headers match, so 'Kmax at 1 year' and 'last_kmax' are not Kmax."""
    if len(header) > LONGEST_HEADER:
        return None
    parts = words(re.sub(r"log\W*mar", "logmar", header, flags=re.IGNORECASE))
    if match := _recognise(parts):
        return match
    if len(at_baseline := [part for part in parts if part not in _BASELINE_WORDS]) < len(parts):
        match = _recognise(at_baseline)
        return replace(match, weak=True) if match and match.name in MEASURES else None
    match = _recognise(words(_REMINDER.sub("", header)))
    return match if match and match.name in FIELDS else None


def stated_unit(header: str, name: str) -> str:
    """The unit or scale that a header gives, where the measure can be converted from it."""
    parts = words(header)
    if name in ACUITIES:
        return LOGMAR if LOGMAR in compact(header) else _scale(parts)
    if match := recognise(header):
        unit = match.unit
    else:  # in "Thinnest 3 mm" the unit belongs to the zone
        unit = UNIT_WORDS.get(parts[-1], "") if len(parts) > 1 and not parts[-2].isdigit() else ""
    return unit if name in MEASURES and conversion(name, unit) else ""


def _scale(parts: list[str]) -> str:
    scales = {_SCALE_WORDS[part] for part in parts if part in _SCALE_WORDS}
    if len(scales) > 1:
        scales.discard(SNELLEN)  # as in "decimal Snellen"
    return scales.pop() if len(scales) == 1 else ""


def _recognise(parts: list[str]) -> Match | None:
    spellings = _spellings()
    if scale := _scale(parts):
        match = spellings.get("".join(part for part in parts if part not in _SCALE_WORDS) or scale)
        return replace(match, unit=scale) if match and match.name in ACUITIES else None
    if match := spellings.get("".join(parts)):
        return match
    if len(parts) < 2 or not (unit := UNIT_WORDS.get(parts[-1])):
        return None
    stem = "".join(parts[:-2] if parts[-2] == "in" else parts[:-1])
    if unit == "mm" and stem in _RADII:
        return Match(_RADII[stem], unit, weak=True)
    match = spellings.get(stem)
    if match is None or match.name not in MEASURES:
        return None
    if unit == MEASURES[match.name].unit:
        return replace(match, unit=unit)
    return Match(match.name, unit, weak=True) if conversion(match.name, unit) else None


_RADII = vocabulary(RADIUS_SYNONYMS)


@cache
def _spellings() -> dict[str, Match]:
    spellings = {key: Match(name, weak=True) for key, name in vocabulary(WEAK_SYNONYMS).items()}
    for measure in MEASURES.values():
        stem, _, last = measure.name.rpartition("_")
        bare = [stem] if measure.name in ACUITIES or UNIT_WORDS.get(last) == measure.unit else []
        spellings |= {compact(text): Match(measure.name) for text in (measure.label, *bare, *measure.synonyms)}
    spellings |= {compact(field.label): Match(field.name) for field in FIELDS.values()}
    spellings |= {key: Match(name) for key, name in vocabulary(SYNONYMS).items()}
    spellings |= {compact(name): Match(name, DECIMAL if name in ACUITIES else "") for name in (*MEASURES, *FIELDS)}
    return spellings
