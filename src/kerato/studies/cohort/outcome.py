"""The outcome's labels, matched to levels in the order that the user states."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.phrases import some
from kerato.models.file import MOST_LEVELS
from kerato.readers.tables.labels import names_keratoconus

_GROUP = 5  # a label on this many rows is a group of eyes, not a slip of the finger
_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d{1,15})?")
_GRADE = re.compile(r"\d+|\b[ivx]+\b|\b[a-z]\b|\+|\b(?:non?|not)|\b(?:un|sub|pre)")  # what sets like labels apart
_NONE = re.compile(r"((grade|stage|group|retics|kc) ?)?0|controls|ctrl|normals|nl|neg|negative|unaffected|absent")
_YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Outcome:
    levels: tuple[str, ...]
    y: np.ndarray  # -1 where the row has none of the levels
    faults: dict[int, Note]  # by place, for those rows
    notes: tuple[Note, ...]


def label_key(label: str) -> str:
    """'Mild ' is 'mild', '1.0' is '1', and a workbook's TRUE is 'yes' and '1'."""
    text = " ".join(unicodedata.normalize("NFKC", label).casefold().removesuffix(".").split())
    return f"{float(text.replace(',', '.')):z.15g}" if _NUMBER.fullmatch(text) else _YES_NO.get(text, text)


def tally(labels: np.ndarray) -> dict[str, tuple[str, int]]:
    """For each distinct label, commonest first: its usual spelling and its count."""
    found: dict[str, tuple[str, int]] = {}
    for label, count in Counter(filter(None, labels.tolist())).most_common():
        spelling, before = found.get(key := label_key(label), (label, 0))
        found[key] = spelling, before + count
    return dict(sorted(found.items(), key=lambda item: -item[1][1]))


def describe(labels: np.ndarray) -> str:
    shown = [f"'{spelling[:40]}' ({count})" for spelling, count in tally(labels).values()]
    return some(shown, 12) or "nothing"


def two_levels(labels: np.ndarray, positive: str, source: str, column: str) -> list[str]:
    """The positive label, after the one that it is compared with."""
    others = [found for key, found in tally(labels).items() if key != label_key(positive)]
    spellings = [positive, *(spelling for spelling, _ in others[:1])]
    further = [label for label, count in others[1:] if count >= _GROUP and not _resembled(label, spellings)]
    if label_key(positive) not in tally(labels) or not others or further:
        problem = f"The outcome must be '{positive}' or one other label, but it holds {describe(labels)}"
        remedy = "Check the positive label (--positive). An empty cell or '-' counts as not known, and not as a label."
        raise KeratoError(located(problem, file=source, column=column, remedy=remedy))
    return [others[0][0], positive]


def match_levels(
    labels: np.ndarray, levels: Sequence[str], source: str, column: str, *, complete: bool = True
) -> Outcome:
    """A level written 'a+b' joins two labels. Each level must occur, if the outcome is to be `complete`."""
    found = tally(labels)
    places = _places(levels, found)
    for place, level in enumerate(levels):
        if complete and not any(key in found for key, at in places.items() if at == place):
            problem = f"No usable row has the level '{level}'. The column holds {describe(labels)}"
            raise KeratoError(located(problem, file=source, column=column, remedy="Check the levels (--levels)."))
    faults, notes = {}, []
    if not is_healthy(levels[0]) and False in map(names_keratoconus, levels):
        text = f"The levels are taken in the order {', '.join(levels)}, though the healthy one usually comes first."
        notes.append(Note("level_order", f"{text} Check their order (--levels)."))
    for key, (label, count) in found.items():
        if key in places:
            continue
        meant = _resembled(label, levels)
        if meant and count >= _GROUP:  # leaving out so many of one level would bias the study
            problem = f"{count} rows have this label, which looks like another spelling of '{meant}'"
            remedy = f"Correct them, list it as a level, or join the two as the level '{meant}+{label}' (--levels)."
            raise KeratoError(located(problem, file=source, column=column, value=label, remedy=remedy))
        text = f"The {column} '{label[:60]}' is not one of {', '.join(levels)}."
        if count < _GROUP:
            faults[key] = Note("unknown_label", f"{text} Did you mean '{meant}'?" if meant else text)
            continue
        faults[key] = Note("further_level", text)
        text = f"{count} eyes labelled '{label[:60]}' were left out, since that level was not listed."
        notes.append(Note("further_level", f"{text} The results say nothing of such eyes."))
    keys = {label: label_key(label) if label else "" for label in set(labels.tolist())}
    y = np.array([places.get(keys[label], -1) for label in labels.tolist()], dtype=int)
    empty = Note("no_outcome", f"The {column} is empty.")
    by_place = {place: faults.get(keys[labels[place]], empty) for place in np.flatnonzero(y < 0).tolist()}
    return Outcome(tuple(levels), y, by_place, tuple(notes))


def is_healthy(level: str) -> bool:
    """Only a label that says so, such as 'normal' or '0'. 'Subclinical', '1' and 'A' may all be diseased."""
    label = level.partition("+")[0]
    return names_keratoconus(label) is False or bool(_NONE.fullmatch(label_key(label)))


def _places(levels: Sequence[str], found: dict[str, tuple[str, int]]) -> dict[str, int]:
    pairs = [
        (label_key(label), place)
        for place, level in enumerate(levels)
        for label in ([level] if label_key(level) in found else level.split("+"))
    ]
    if not 2 <= len(levels) <= MOST_LEVELS or len(dict(pairs)) < len(pairs):
        wanted = f"Give 2 to {MOST_LEVELS} different labels, lowest first, with commas between them (--levels)."
        raise KeratoError(f"The levels are '{','.join(levels)}'. {wanted}")
    return dict(pairs)


def _resembled(label: str, levels: Sequence[str]) -> str | None:
    """The level that a label may misspell. 'Grade 3' is no misspelling of 'grade 2'."""
    key = label_key(label)
    alike = {label_key(level): level for level in levels if _GRADE.findall(label_key(level)) == _GRADE.findall(key)}
    close = difflib.get_close_matches(key, alike, n=1, cutoff=0.75)
    return alike[close[0]] if close else None
