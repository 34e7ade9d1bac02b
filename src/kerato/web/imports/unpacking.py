"""From what was handed in to named bytes, one file at a time and within limits."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO

from kerato.domain.errors import KeratoError, located
from kerato.domain.scan import ScanFile

MAX_FILE_BYTES = 200 * 10**6
MAX_ZIP_BYTES = 20 * 10**9
MAX_ZIP_FILES = 60_000
MAX_ZIP_RATIO = 200  # device exports shrink to a tenth or so
_SMALL_BYTES = 10**6
_MAX_NAME = 400
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
Named = tuple[str, IO[bytes]]


def unpack(given: Iterable[Named]) -> Iterator[ScanFile]:
    """Nothing is written to disk under a name from outside, so a member's path is only a label."""
    for name, stream in given:
        if name.casefold().endswith(".zip"):
            yield from _members(printable(name), stream)
        else:
            yield read_whole(name, stream)


def read_whole(name: str, stream: IO[bytes]) -> ScanFile:
    content = stream.read(MAX_FILE_BYTES + 1)
    _check_size(printable(name), len(content))
    return ScanFile(printable(name), content)


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name[-_MAX_NAME:])


def is_litter(name: str) -> bool:
    """What operating systems and Excel leave beside the files."""
    path = PurePosixPath(name.replace("\\", "/"))
    return "__MACOSX" in path.parts or path.name.startswith((".", "~$")) or path.name in ("Thumbs.db", "desktop.ini")


def _members(name: str, stream: IO[bytes]) -> Iterator[ScanFile]:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = [each for each in archive.infolist() if each.filename[-1:] not in ("", "/")]
            members = [each for each in members if not is_litter(each.filename)]
            _check_archive(name, members, stream.seek(0, 2))
            for member in members:
                with archive.open(member) as opened:
                    # Asking for no more than the stated size keeps a false one from being unpacked.
                    yield ScanFile(printable(f"{name}/{member.filename}"), opened.read(member.file_size + 1))
    except KeratoError:
        raise
    except _DAMAGE as error:
        raise KeratoError(located("the zip is damaged, or is no zip", file=name, remedy="Make it again.")) from error


def _check_archive(name: str, members: list[zipfile.ZipInfo], packed_bytes: int) -> None:
    unpacked_bytes = sum(member.file_size for member in members)
    if len(members) > MAX_ZIP_FILES or unpacked_bytes > MAX_ZIP_BYTES:
        problem = f"a zip may hold {MAX_ZIP_FILES:,} files and {MAX_ZIP_BYTES // 10**9} GB"
        raise KeratoError(located(problem, file=name, remedy="Split it."))
    if unpacked_bytes > max(_SMALL_BYTES, MAX_ZIP_RATIO * packed_bytes):
        raise KeratoError(
            located(f"it would unpack to over {MAX_ZIP_RATIO} times its size, as no export does", file=name)
        )
    for member in members:
        if member.flag_bits & 1:
            raise KeratoError(located("the zip has a password", file=name, remedy="Unpack it, and import the files."))
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the other methods without a bound on memory.
            raise KeratoError(located("the zip is not an ordinary one", file=name, remedy="Make it with Deflate."))
        _check_size(printable(f"{name}/{member.filename}"), member.file_size)


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise KeratoError(located(f"a file may be at most {MAX_FILE_BYTES // 10**6} MB", file=name, remedy="Split it."))
