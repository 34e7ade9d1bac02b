"""Reading a stored scan again from its original bytes."""

import hashlib
from collections.abc import Iterable
from typing import Any

from kerato.domain.scan import Scan, ScanFile
from kerato.web.measuring import read
from kerato.web.records.models import Exam, StoredFile


def stored_files(keys: Iterable[Any]) -> tuple[ScanFile, ...]:
    """In the order of their keys. A table that held an erased patient is no longer there."""
    keys = list(map(str, keys))
    found = {str(file.pk): ScanFile(file.name, file.content) for file in StoredFile.objects.filter(pk__in=keys)}
    return tuple(found[key] for key in keys if key in found)


def scan_of(exam: Exam) -> Scan:
    return read(stored_files(exam.file_keys), exam.batch.options.get("date_order") or None)


def heights_hash(scan: Scan) -> str:
    """Of the front surface alone, since the back may be placed differently when a file of the three is missing."""
    return hashlib.sha256(scan.front_mm.tobytes()).hexdigest()
