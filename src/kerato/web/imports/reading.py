"""Understanding an import's files."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

from kerato.domain.bulk import in_bulk
from kerato.domain.device import PHOENIX, parse_device
from kerato.domain.errors import KeratoError, located
from kerato.domain.plain import to_plain
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import Scan, ScanFile
from kerato.domain.table import Column, TableAccount
from kerato.domain.workers import map_in_order
from kerato.readers.scans import group_exams, is_scan
from kerato.readers.tables import NamedBytes, OpenTable, is_summary_file, is_table, open_table
from kerato.readers.tables.clinical import ClinicalRecord, ClinicalTable, read_clinical
from kerato.readers.tables.records import values_of
from kerato.readers.tables.visits import read_visits
from kerato.web.answers import REMARKS_LISTED, table_options
from kerato.web.imports.exams import row_exam, scan_exam
from kerato.web.measuring import Findings, read_measured
from kerato.web.records.bulk import chunks
from kerato.web.records.models import Exam, Import, StoredFile
from kerato.web.records.scans import stored_files
from kerato.web.records.visits import minute_of

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx")
_SCANS_AT_ONCE = 64
_WORTH_PROCESSES = 150  # scans; starting a process takes about a second
_NAMES = ("last_name", "first_name")


@dataclass
class TableReport:
    source: str
    columns: Sequence[Column]
    summary: str = ""
    remarks: list[str] = field(default_factory=list)


class Reading:
    """Yields exams one at a time, and keeps an account of all that gave none."""

    def __init__(self, batch: Import) -> None:
        self._batch, self._options = batch, table_options(batch.options)
        self._books: list[ClinicalTable] = []
        self._book_keys: list[str] = []
        self._failures: list[dict[str, Any]] = []
        self._tables: list[TableReport] = []

    def exams(self, progress: Progress = no_progress) -> Generator[Exam, None, None]:
        # Trios are known by their names, so that only a few scans' bytes are in memory at a time.
        names = StoredFile.objects.filter(job=self._batch).order_by("name").values_list("pk", "name")
        stubs = {str(key): ScanFile(name, b"") for key, name in names}
        keys = {id(stub): key for key, stub in stubs.items()}
        found = group_exams(stubs.values())
        scans = [[keys[id(stub)] for stub in trio.files] for trio in found.exams]
        summaries = []
        for key in (keys[id(stub)] for stub in found.others):
            progress(0, len(stubs))
            [file] = stored_files([key])
            if is_scan(file):
                scans.append([key])
            elif is_summary_file(NamedBytes(file.name, file.content)):
                summaries.append(key)
            else:
                with self._attempt([key]), in_bulk():
                    self._check_table(file)
                    yield from self._table([key])
        if summaries:
            with self._attempt(summaries), in_bulk():
                yield from self._table(summaries)
        for done, (trio, read) in enumerate(zip(scans, self._read_all(scans), strict=True)):
            progress(done, len(scans))
            with self._attempt(trio):
                if isinstance(read, KeratoError):
                    raise read
                yield self._scan(trio, [stubs[key].name for key in trio], *read)
        self.remark(note.text for book in self._books for note in book.unmatched())

    def remark(self, texts: Iterable[str]) -> None:
        """Failures that reading a file again would not mend."""
        self._failures += [{"text": text, "files": []} for text in texts]

    def account(self) -> dict[str, Any]:
        tables = [
            to_plain(table) | {"columns": [[c.header, c.name, c.meaning, c.known] for c in table.columns if c.header]}
            for table in self._tables
        ]
        return {"failures": self._failures, "tables": tables, "books": self._book_keys}

    @contextmanager
    def _attempt(self, keys: list[str]) -> Iterator[None]:
        try:
            yield
        except KeratoError as error:
            self._failed(error, keys)

    def _failed(self, error: KeratoError, keys: list[str]) -> None:
        self._failures.append({"text": str(error).replace("\0", "?"), "files": keys})

    def _check_table(self, file: ScanFile) -> None:
        if not file.name.casefold().endswith(_TABLE_SUFFIXES) and not is_table(NamedBytes(file.name, file.content)):
            raise KeratoError(located("this is neither a scan nor a table", file=file.name))
        if self._batch.options.get("watched"):
            problem = "this is no scan or summary file, and other tables are imported only after a preview"
            raise KeratoError(located(problem, file=file.name))

    def _read_all(self, scans: list[list[str]]) -> Iterator[tuple[Scan, Findings | None] | KeratoError]:
        work = partial(read_measured, date_order=self._options.date_order)
        for files in chunks(map(stored_files, scans), _SCANS_AT_ONCE):
            yield from map_in_order(work, files, jobs=None if len(scans) >= _WORTH_PROCESSES else 1)

    def _scan(self, keys: list[str], names: list[str], scan: Scan, found: Findings | None) -> Exam:
        told = next(filter(None, (book.lookup(names, scan.patient, scan.eye, scan.date) for book in self._books)), None)
        told = told or ClinicalRecord()
        if scan.device == PHOENIX and not told.device and (device := self._batch.options.get("device")):
            told = replace(told, device=parse_device(device))
        exam = scan_exam(scan, told, found)
        exam.batch_id, exam.file_keys = self._batch.pk, keys
        return exam

    def _table(self, keys: list[str]) -> Iterator[Exam]:
        files = [NamedBytes(file.name, file.content) for file in stored_files(keys)]
        sheet = open_table(files, self._options, secondary=True)
        report = TableReport(sheet.source, sheet.columns)
        self._tables.append(report)
        if "file" in sheet.names and "kmax_d" not in sheet.names:
            self._books.append(read_clinical(files, self._options, secondary=True))
            self._book_keys += keys
            _tell(report, self._books[-1].account)
            return
        rows, account = _rows(sheet, self._batch.options.get("device") or None)
        _tell(report, account)
        repeats: Counter[object] = Counter()
        for row in rows:
            try:
                exam = row_exam(*row)
            except KeratoError as error:
                self._failed(error, [])
                continue
            sitting = (exam.number, exam.eye, exam.date, exam.device, minute_of(exam.time))
            exam.batch_id, exam.file_keys, exam.repeat = self._batch.id, keys, repeats[sitting]
            repeats[sitting] += 1
            yield exam


def _rows(sheet: OpenTable, device: str | None) -> tuple[Iterator[tuple], TableAccount]:
    """Each row's visit and names."""
    needed = [name for name in ("kmax_d", "birth_date") if name in sheet.names]
    read = read_visits(sheet, device=device, needed=needed, extra=_NAMES, strict=False)
    whole = zip(read.visits, *(values_of(read.table.frame, name) for name in _NAMES), strict=True)
    # A row with a bad value may be the only one that records a treatment.
    left = (out.visit for out in read.left_out if out.visit)
    treated = ((visit,) for visit in left if visit.clinical.cxl or visit.clinical.cxl_date or visit.clinical.surgery)
    return chain(whole, treated), read.table.account


def _tell(report: TableReport, account: TableAccount) -> None:
    read = {column.name: column for column in account.columns}
    report.columns = [read.get(column.name, column) for column in report.columns]
    report.summary = account.summary
    report.remarks = account.remarks(REMARKS_LISTED)
