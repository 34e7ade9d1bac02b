"""The watched folder. Its files are only read: never moved, changed or deleted."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from django.db import transaction

from kerato.domain.errors import KeratoError
from kerato.domain.scan import ScanFile
from kerato.readers.scans import group_exams
from kerato.readers.scans.export import name_of
from kerato.web.imports.batches import receive
from kerato.web.imports.unpacking import MAX_FILE_BYTES, is_litter, read_whole
from kerato.web.jobs.running import enqueue
from kerato.web.records.models import ClinicSettings, WatchedFile

SETTLE_SECONDS = 10
_MOST_FILES = 600  # in one import, so that a new scan does not wait behind years of old ones


class Watcher:
    """Takes a file once its size and time have stood still from one look to the next."""

    def __init__(self) -> None:
        self._before: set[str] = set()
        self._taken = set(WatchedFile.objects.values_list("stamp", flat=True))
        self._looked_at = -float("inf")

    def look(self, now_seconds: float) -> None:
        if now_seconds - self._looked_at < SETTLE_SECONDS:
            return
        self._looked_at = now_seconds
        settings = ClinicSettings.load()
        if not settings.watched_folder:
            return
        folder = Path(settings.watched_folder)
        stamps = dict(_stamps(folder))
        ready: dict[Path, str] = {}
        for paths in _families(stamps):
            settled = len(ready) < _MOST_FILES and all(stamps[path] in self._before for path in paths)
            if settled and any(stamps[path] not in self._taken and _opens(path) for path in paths):
                ready |= {path: stamps[path] for path in paths}
        self._before = set(stamps.values())
        if ready:
            self._take(folder, ready, settings.watched_date_order)

    def _take(self, folder: Path, ready: dict[Path, str], date_order: str) -> None:
        read = set()

        def files() -> Iterator[ScanFile]:
            for path, stamp in ready.items():
                # A file that is locked, or is being written again, is tried at a later look.
                with suppress(OSError), path.open("rb") as stream:
                    file = read_whole(path.relative_to(folder).as_posix(), stream)
                    if _stamp(path) == stamp:
                        read.add(stamp)
                        yield file

        with suppress(KeratoError):
            batch = receive(None, "Watched folder", files(), unattended=True, watched=True, date_order=date_order)
            with transaction.atomic():
                WatchedFile.objects.bulk_create([WatchedFile(stamp=stamp) for stamp in read], ignore_conflicts=True)
                enqueue(batch)
            self._taken |= read


def _stamps(folder: Path) -> Iterator[tuple[Path, str]]:
    for root, _, names in os.walk(folder):
        for path in (Path(root, name) for name in names if name.casefold().endswith((".csv", ".txt", ".xlsx", ".xls"))):
            with suppress(OSError):
                if not is_litter(path.name) and path.is_file() and 0 < path.stat().st_size <= MAX_FILE_BYTES:
                    yield path, _stamp(path)


def _opens(path: Path) -> bool:
    with suppress(OSError), path.open("rb"):
        return True
    return False


def _stamp(path: Path) -> str:
    status = path.stat()
    return hashlib.sha256(os.fsencode(f"{path}|{status.st_size}|{status.st_mtime_ns}")).hexdigest()


def _families(paths: Iterable[Path]) -> list[list[Path]]:
    """Files that are read together: the three of a Pentacam scan, or a folder's summary files."""
    found = group_exams(ScanFile(str(path), b"") for path in paths)  # without content, so by name alone
    families: dict[object, list[Path]] = defaultdict(list)
    for exam in found.exams:
        families[exam.source] = [Path(name_of(file)) for file in exam.files]
    for path in (Path(name_of(file)) for file in found.others):
        families[path.parent if path.stem.casefold().endswith("load") else path].append(path)
    return sorted(families.values())
