"""Typed words, compared without regard to case, accents or punctuation."""

import re
import unicodedata

# Signs that change a header's meaning, and so must not vanish with the punctuation.
_SIGNS = str.maketrans({"μ": "u", "°": " deg ", "º": " deg ", "%": " percent ", "∆": " delta ", "δ": " delta "})
_WORD = re.compile(r"[^\W_]+")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: ord(" ")}


def narrow(text: str) -> str:
    """East Asian keyboards type 'ＯＤ' for 'OD'. NFKC would also turn mm² into mm2."""
    return text.translate(_FULL_WIDTH)


def words(text: str) -> list[str]:
    if text.isascii():
        return _WORD.findall(text.lower().replace("%", " percent "))
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_SIGNS))
    return _WORD.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def compact(text: str) -> str:
    """'K Max (Front):' and 'kmax_front' are both 'kmaxfront'."""
    return "".join(words(text))


def vocabulary(meanings: dict[str, str]) -> dict[str, str]:
    """Turn {meaning: 'its, spellings'} into {compact spelling: meaning}."""
    return {compact(word): meaning for meaning, spellings in meanings.items() for word in spellings.split(",")}
