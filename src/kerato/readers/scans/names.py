"""A file's path without the patient's name. The Pentacam names files after the patient, and clinics folders."""

import hashlib
import re
import unicodedata

from kerato.domain.scan import Identity
from kerato.domain.words import compact, words

_WORD = r"(?:[^\W\d_]|[\u0300-\u036f\udc80-\udcff\ufffd])+"  # with loose accents, and letters that lost their encoding
_PENTACAM_NAMES = re.compile(r"(?<![^/\\])[^/\\]*(?=_O[DS]_\d{8}_[^/\\]*$)", re.IGNORECASE)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_PLACEHOLDERS = ("anon", "anonym", "anonymous", "anonymised", "anonymized")  # what anonymisers write for a last name
_SHORTEST = 3  # bytes; less, on its own, is as likely a drive or a folder as part of a name
_TAG_DIGITS = 12


def nameless_path(path: str, identity: Identity, patient: str | None, content: bytes) -> str | None:
    """Each mention becomes 'anon-' and the start of the file's SHA-256. None if the path does not hold the name.

    A hash of the name itself could be undone by trying names.
    """
    last, first = (
        "" if compact(name or "") == compact(patient or "") else name or ""  # the id is given out anyway
        for name in (identity.last_name, identity.first_name)
    )
    if compact(last) in _PLACEHOLDERS or not last + first:
        return None
    spellings = _spellings(last, first)
    # A header in another code page than Windows-1252 no longer spells the name as the file's own name does.
    garbled = "?" in last + first or not (last + first).isascii()
    named = range(*match.span()) if garbled and (match := _PENTACAM_NAMES.search(path)) else range(0)

    mentions: list[tuple[int, int]] = []
    for word in re.finditer(_WORD, path):
        start, end = word.span()
        if compact(word[0]) in spellings or (start in named and not word[0].isascii()):
            if mentions and not path[mentions[-1][1] : start].strip(" _-,.'’"):
                start = mentions.pop()[0]
            mentions.append((start, end))
    nameless = path
    for start, end in reversed(mentions):
        if len(path[start:end].encode(errors="replace")) >= _SHORTEST or compact(path[start:end]) == compact(last):
            nameless = f"{nameless[:start]}anon-{hashlib.sha256(content).hexdigest()[:_TAG_DIGITS]}{nameless[end:]}"
    return None if nameless == path else nameless


def _spellings(last: str, first: str) -> set[str]:
    """Each word of the name, and the ways in which file names run them together."""
    forms = (last, first, f"{last} {first}", f"{first} {last}", f"{first[:1]} {last}", f"{last} {first[:1]}")
    spelt = (*forms, *(unicodedata.normalize("NFC", form).casefold().translate(_UMLAUTS) for form in forms))
    return {spelling for form in spelt for spelling in (*words(form), compact(form))} - {""}
