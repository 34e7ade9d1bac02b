"""Text in a CSV file that a spreadsheet would run as a formula is written behind an apostrophe."""

import re

# Where the list separator is a semicolon, Excel starts a new cell at one, even within our quotes.
_CELL_START = r"(^|[;\t\r\n])"
# A very long run of blanks is guarded unseen, since looking past it from each of its line breaks would take minutes.
_FORMULA = r"""(?=[\s'"]{0,63}[=+\-@＝＋－＠]|[\s'"]{64})"""
_BARE = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard(text: str) -> str:
    return _BARE.sub(r"\1'", text)


def unguard(text: str) -> str:
    return _GUARDED.sub(r"\1", text)
