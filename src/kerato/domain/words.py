"""Typed words, compared without regard to case, accents or punctuation."""

import re
import unicodedata

# Signs that change a header's meaning, and so must not vanish with the punctuation.
_SIGNS = str.maketrans({"μ": "u", "°": " deg ", "º": " deg ", "%": " percent ", "∆": " delta ", "δ": " delta "})
_WORD = re.compile(r"[^\W_]+")


def words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_SIGNS))
    return _WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def compact(text: str) -> str:
    """'K Max (Front):' and 'kmax_front' are both 'kmaxfront'."""
    return "".join(words(text))


def vocabulary(meanings: dict[str, str]) -> dict[str, str]:
    """Turn {meaning: 'its, spellings'} into {compact spelling: meaning}."""
    return {compact(word): meaning for meaning, spellings in meanings.items() for word in spellings.split(",")}
