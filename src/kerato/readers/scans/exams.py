"""From paths or uploads to exams, and from an exam's files to its scan."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from kerato.domain.errors import KeratoError, located
from kerato.domain.scan import Scan, ScanFile
from kerato.readers.scans.export import Export, File, name_of
from kerato.readers.scans.pentacam import MapFile, is_pentacam, read_pentacam
from kerato.readers.scans.phoenix import is_phoenix, read_phoenix

# What follows the kind, as in "_ELE (2).CSV", tells two copies of a trio apart.
_TRIO = re.compile(r"(.*[/\\])?([^./\\][^/\\]*)_(ELE|CUR|PAC)((?: [^/\\]*)?\.csv)", re.IGNORECASE)
_KINDS = ("ELE", "CUR", "PAC")


@dataclass(frozen=True, slots=True)
class Exam:
    """The files of one scan: a Pentacam trio with its ELE file first, or one Phoenix file."""

    source: str
    files: tuple[File, ...]


@dataclass(frozen=True)
class Found:
    exams: tuple[Exam, ...]
    others: tuple[Path | ScanFile, ...]  # not scans; the caller reads them or says that it did not


def is_scan(file: File) -> bool:
    """Judged from the first few kB."""
    try:
        head = Export(file, head_only=True)
    except KeratoError:
        return False
    return is_pentacam(head) or is_phoenix(head)


def find_exams(paths: Iterable[str | Path]) -> Found:
    """Folders are searched at every depth, in order of name. One file of a trio brings in its siblings."""

    @cache
    def trios_in(folder: Path) -> dict[str | None, list[str]]:
        trios: dict[str | None, list[str]] = {}
        for file in map(str, sorted(folder.iterdir())):
            trios.setdefault(_trio(file), []).append(file)
        return trios

    def brought_by(path: Path) -> Iterable[str]:
        if path.is_dir():
            return _walk(path)
        if not path.exists():
            raise KeratoError(located("there is no such file or folder", file=path))
        return trios_in(path.parent).get(trio, [str(path)]) if (trio := _trio(path)) else [str(path)]

    files: dict[str, str] = {}
    for file in chain.from_iterable(map(brought_by, map(Path, paths))):
        files.setdefault(os.path.normcase(os.path.abspath(file)), file)  # noqa: PTH100 (resolve() is far slower)
    return group_exams(files.values())


def group_exams(files: Iterable[File]) -> Found:
    """A file named as part of a trio counts as a scan unread, so that a damaged one is reported as such."""
    groups: dict[str | int, list[File]] = {}
    others = []
    for at, file in enumerate(files):
        if (trio := _trio(file)) or is_scan(file):
            groups.setdefault(trio or at, []).append(file)
        else:
            others.append(Path(file) if isinstance(file, str) else file)
    exams = []
    for group in groups.values():
        group.sort(key=_rank)
        # Uploads can repeat a name. Each further ELE file is an exam of its own.
        repeats = [file for file in group[1:] if _rank(file) == 0]
        exams.append(Exam(name_of(group[0]), (group[0], *group[1 + len(repeats) :])))
        exams.extend(Exam(name_of(file), (file,)) for file in repeats)
    return Found(tuple(exams), tuple(others))


def read_exam(exam: Exam, *, date_order: str | None = None, folder: Path = Path()) -> Scan:
    """`date_order` (dmy or mdy) settles only the dates that the export leaves open. Paths start from `folder`."""
    maps, damaged = [], []
    for file in exam.files:
        try:
            export = Export(file, folder=folder)
            if is_pentacam(export):
                maps.append(MapFile(export))
                continue
            if len(exam.files) > 1 or not is_phoenix(export):
                raise export.refusal(
                    "this is not a Pentacam map file or a CSO Phoenix export, or it ends before its first map",
                    remedy="Give the maps as the device exports them. Tables of values go to follow-up or score.",
                )
        except KeratoError as refusal:
            damaged.append((name_of(file), str(refusal)))
        else:
            return read_phoenix(export, date_order)
    return read_pentacam(maps, damaged, date_order)


def _trio(file: File) -> str | None:
    match = _TRIO.fullmatch(name_of(file))
    return f"{match[1] or ''}{(match[2] + match[4]).casefold()}" if match else None


def _rank(file: File) -> int:
    match = _TRIO.fullmatch(name_of(file))
    return _KINDS.index(match[3].upper()) if match else 0


def _walk(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise KeratoError(located(f"the folder cannot be read ({error.strerror})", file=error.filename))

    for root, folders, names in os.walk(folder, onerror=refuse):
        # Links can form a loop, and hidden folders hold drafts and deleted files. Both count as other files.
        closed = {name for name in folders if name[0] == "." or Path(root, name).is_symlink()}
        folders[:] = sorted(set(folders) - closed)
        yield from (str(Path(root, name)) for name in sorted([*names, *closed]))
