"""Reading a stored scan again from its original bytes."""

from collections.abc import Iterable
from typing import Any

from kerato.domain.scan import Scan, ScanFile
from kerato.readers.scans import Exam as Export
from kerato.readers.scans import read_exam
from kerato.web.records.models import Exam, StoredFile


def stored_files(keys: Iterable[Any]) -> tuple[ScanFile, ...]:
    """In the order of their keys."""
    keys = list(map(str, keys))
    found = {str(file.pk): ScanFile(file.name, file.content) for file in StoredFile.objects.filter(pk__in=keys)}
    return tuple(found[key] for key in keys)


def scan_of(exam: Exam) -> Scan:
    export = Export(exam.source, stored_files(exam.file_keys))
    return read_exam(export, date_order=exam.batch.options.get("date_order"))
