"""Bytes to text, for every reader."""

from os import PathLike

from charset_normalizer import from_bytes

from kerato.domain.errors import KeratoError, located


def decode(content: bytes, source: str | PathLike[str]) -> str:
    """UTF-8, UTF-16 or Windows-1252, without the byte-order mark. Line ends are left as they are."""
    # Tables of numbers look like noise to the library, so no reading is rejected for its looks,
    # and bytes that are valid UTF-8 are UTF-8.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False)
    match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    text = "\0" if match is None else str(match).removeprefix("\ufeff")
    if "\0" in text:
        raise KeratoError(located("this is binary or damaged, not text in UTF-8, UTF-16 or Windows-1252", file=source))
    if not text or text.isspace():
        raise KeratoError(located("the file is empty", file=source, remedy="Export or save it again."))
    return text
