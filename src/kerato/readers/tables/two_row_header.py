"""A header in two rows, of which one says which eye each column is about."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from kerato.domain.catalogue.sides import Sided, split_side
from kerato.domain.eye import Eye, eye_named

_LONGEST_SIDE = 20


def joined_header(upper: Sequence[str], lower: Sequence[str]) -> list[str] | None:
    """'OD' above or below 'Kmax' is 'Kmax OD'. None if the rows are not such a header."""
    if _names_both_eyes(upper):
        headers = _sides_above(*_as_wide(upper, lower))
    elif _names_both_eyes(lower):
        headers = _sides_below(*_as_wide(upper, lower))
    else:
        return None
    sides = {sided.side for sided in map(split_side, headers) if sided and sided.known}
    return headers if len(sides) == len(Eye) else None


def _side(cell: str) -> Eye | None:
    return eye_named(cell) if 0 < len(cell) < _LONGEST_SIDE else None


def _names_both_eyes(row: Sequence[str]) -> bool:
    """A row of data may too, as the eye and the better eye, but it holds numbers."""
    return not any(cell[:1].isdigit() for cell in row) and set(map(_side, row)) >= set(Eye)


def _as_wide(upper: Sequence[str], lower: Sequence[str]) -> tuple[Sequence[str], ...]:
    return tuple(zip(*zip_longest(upper, lower, fillvalue=""), strict=True))


def _spread(labels: Sequence[str]) -> list[str]:
    """A merged cell is saved in its first column."""
    label = ""
    return [label := cell or label for cell in labels]


def _sides_below(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    return [
        f"{spread} {below}" if _side(below) else below or above
        for above, spread, below in zip(upper, _spread(upper), lower, strict=True)
    ]


def _sides_above(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    labels = [label for label in upper if _side(label)]
    meanings = [Sided("", header).meaning for header in lower]
    counts, met = Counter(meanings), Counter[object]()
    headers = []
    for above, spread, below, key in zip(upper, _spread(upper), lower, meanings, strict=True):
        if not below:
            headers.append("" if _side(above) else above)
        elif len(labels) == counts[key] == len(Eye):
            # The label may stand over the middle of its columns, so the order decides.
            headers.append(f"{below} {labels[met[key]]}")
        elif _side(spread) and (above or counts[key] > 1):
            headers.append(f"{below} {spread}")
        else:  # nothing shows where an eye's columns end
            headers.append(below)
        met[key] += 1
    return headers
