"""Rows of plain decimals to numbers, at a quarter of the cost of `float` and to the same last bit."""

from collections.abc import Sequence

import numpy as np

_MOST_DIGITS = 15  # up to here the digits and the power of ten are exact, so their quotient is rounded correctly
_TENS = np.array([float(10**power) for power in range(_MOST_DIGITS + 1)])
_SPACE, _MINUS, _POINT = b" -."


def is_plain(line: str, separator: str) -> bool:
    return line.isascii() and not line.encode().translate(None, b"0123456789-.," + separator.encode())


def plain_rows(lines: Sequence[str], separator: str, columns: int) -> np.ndarray | None:
    """The first cells of lines that are all `is_plain`, with NaN for the empty ones. None if any is not a number."""
    marks = bytes.maketrans(b"," + separator.encode(), b". ")
    text = " ".join(["", *lines, ""]).encode().translate(marks)
    letters = np.frombuffer(text, np.uint8)
    gaps = np.flatnonzero(letters == _SPACE)
    filled = np.flatnonzero(np.diff(gaps) > 1)
    starts, ends = gaps[filled] + 1, gaps[filled + 1]
    points, negative = np.flatnonzero(letters == _POINT), letters[starts] == _MINUS
    pointed = np.searchsorted(ends, points)
    digits, decimals = ends - starts - negative, np.zeros_like(ends)
    digits[pointed] -= 1
    decimals[pointed] = ends[pointed] - points - 1
    misplaced = negative.sum() != text.count(b"-") or not np.diff(pointed).all()
    if misplaced or not (filled.size and digits.min() > 0 and digits.max() <= _MOST_DIGITS):
        return None
    cells = np.full(gaps.size - 1, np.nan)
    whole = np.fromstring(text.translate(None, b"-."), np.int64, sep=" ")
    cells[filled] = whole / np.where(negative, -_TENS[decimals], _TENS[decimals])
    widths = np.diff(np.searchsorted(gaps, np.cumsum([0, *(len(line) + 1 for line in lines)])))
    table = np.full((len(lines), max(columns, widths.max())), np.nan)
    table[np.arange(table.shape[1]) < widths[:, None]] = cells
    return table[:, :columns]
