"""Text in a CSV file that a spreadsheet would run as a formula is written behind an apostrophe."""

import re

# Where the list separator is a semicolon, Excel starts a new cell at one, even within our quotes.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?=[\s'"]*[=+\-@＝＋－＠])"""
_BARE = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard(text: str) -> str:
    return _BARE.sub(r"\1'", text)


def unguard(text: str) -> str:
    return _GUARDED.sub(r"\1", text)
