"""Files to bytes, and bytes to text, for every reader."""

from os import PathLike
from pathlib import Path

from kerato.domain.errors import KeratoError, located


def read_capped(path: Path, most_bytes: int, what: str, remedy: str = "Check the name.") -> bytes:
    """A whole file, unless it is too large for `what`, such as 'a table'. `remedy` is for a missing one."""
    try:
        if (size := path.stat().st_size) <= most_bytes:
            with path.open("rb") as stream:
                content = stream.read((size or most_bytes) + 1)  # a pipe states no size
            if len(content) <= most_bytes:
                return content
    except FileNotFoundError as error:
        raise KeratoError(located("there is no such file", file=path, remedy=remedy)) from error
    except OSError as error:
        remedy = "If another program has it open, close it and try again."
        raise KeratoError(located(f"it cannot be read ({error.strerror})", file=path, remedy=remedy)) from error
    raise too_large(path, most_bytes, what)


def too_large(source: str | PathLike[str], most_bytes: int, what: str) -> KeratoError:
    return KeratoError(located(f"this is too large: the limit for {what} is {most_bytes / 1e6:,.0f} MB", file=source))


def decode(content: bytes, source: str | PathLike[str]) -> str:
    """UTF-8, UTF-16 or Windows-1252, without the byte-order mark. Line ends are left as they are."""
    from charset_normalizer import from_bytes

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
