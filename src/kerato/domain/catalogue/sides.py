"""Headers that name an eye: 'Kmax OD', 'OS K1', 'K1 (RE)', 'Right eye CDVA', 'KmaxOD'."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.headers import LONGEST_HEADER, recognise
from kerato.domain.eye import Eye, eye_named
from kerato.domain.words import compact

BOTH = "OU"
# What may stand once for both eyes. An acuity or a treatment is one eye's, and given to the other would mislead.
OF_BOTH_EYES = frozenset(
    {"patient", "last_name", "first_name", "eye", "date", "time", "device", "sex", "birth_date", "age_years"}
    | {"simulated", "computed", "diagnosis", "keratoconus", "dystrophy", "quality", "flagged", "recent_lens_wear"}
)

_WORD = re.compile(r"[^\W_]+")
_GLUED = re.compile(r"(?<![^\W_])(od|os|re|le)(?=[^\W_])|(?<=[^\W_])(od|os|re|le)(?![^\W_])", re.IGNORECASE)
_EMPTY_BRACKETS = re.compile(r"[(\[][\s,]*[)\]]")


@dataclass(frozen=True)
class Sided:
    side: str  # an Eye, or BOTH
    stem: str  # the header without it

    @property
    def known(self) -> bool:
        return recognise(self.stem) is not None

    @property
    def meaning(self) -> object:
        """The same for a column and its fellow, though one may be spelled otherwise."""
        if (match := recognise(self.stem)) is None:
            return compact(self.stem)
        ours = match.name in MEASURES and match.unit == MEASURES[match.name].unit
        return match.name, "" if ours else match.unit, match.weak


@lru_cache(maxsize=4096)
def split_side(header: str, *, both: bool = False) -> Sided | None:
    """None for a header that names no eye, or is known as it stands, as 'R min (mm)' is."""
    if len(header) > LONGEST_HEADER or recognise(header) or eye_named(header):
        return None
    apart = [Sided(side, stem) for side, start, end in _side_words(header, both) if (stem := _cut(header, start, end))]
    glued = [Sided(eye_named(found[0]) or "", _cut(header, *found.span())) for found in _GLUED.finditer(header)]
    return next((sided for sided in (*apart, *glued) if sided.known), apart[0] if apart else None)


def paired(sides: Mapping[int, Sided]) -> dict[int, int]:
    """Each column that has a fellow, and that fellow, by position."""
    places: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, sided in sides.items():
        places[sided.meaning][sided.side].append(position)
    twins = {right: left for eyes in places.values() for right, left in zip(eyes[Eye.OD], eyes[Eye.OS], strict=False)}
    return twins | {left: right for right, left in twins.items()}


def _side_words(header: str, both: bool) -> Iterator[tuple[str, int, int]]:
    """The longest first: 'right eye' before 'right', and in 'R flat OD' the eye before the radius."""
    spans = [word.span() for word in _WORD.finditer(header)]
    spans += [(one[0], other[1]) for one, other in pairwise(spans)]
    for start, end in sorted(spans, key=lambda span: (span[0] - span[1], -span[0])):
        if side := BOTH if both and header[start:end].upper() == BOTH else eye_named(header[start:end]):
            yield side, start, end


def _cut(header: str, start: int, end: int) -> str:
    rest = _EMPTY_BRACKETS.sub("", f"{header[:start].rstrip('_')} {header[end:].lstrip('_')}")
    return " ".join(rest.split()).strip(" -–:.,/")
