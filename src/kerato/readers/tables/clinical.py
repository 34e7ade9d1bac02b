"""The --clinical table: what no scan holds, found by the scan's file name or by patient, eye and date."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from typing import Any

from kerato.domain.device import Device
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.eye import Eye, Sex
from kerato.domain.ids import id_key
from kerato.domain.phrases import some
from kerato.domain.table import Table, TableOptions
from kerato.domain.visit import Clinical, Visit
from kerato.domain.words import compact, narrow
from kerato.readers.tables import Source, open_table
from kerato.readers.tables.records import (
    CLINICAL_COLUMNS,
    clinical_rows,
    measures_of,
    unclear_diagnoses,
    values_of,
    with_undated_treatments,
)

_IDENTITY = ("patient", "eye", "date", "time", "device", "birth_date", "sex")
_OF_THE_PATIENT = ("birth_date", "sex")
# The rest of a tomographer's measures come from the scan, never from this table.
_MEASURES = (
    *("age_years", "cdva_decimal", "udva_decimal", "lens_acuity_decimal"),
    *("sphere_d", "cylinder_d", "spherical_equivalent_d", "refraction_axis_deg", "endothelial_cells_per_mm2"),
    *("bad_d", "cso_sib_d"),  # signs that the device prints, but no map export holds
)
_FILE_ENDING = re.compile(r"([_.-](ele|cur|pac))?(\.(csv|txt|xyz))?$")


@dataclass(frozen=True)
class ClinicalRecord:
    patient: str | None = None
    eye: Eye | None = None
    date: datetime.date | None = None
    time: datetime.time | None = None
    device: Device | None = None
    birth_date: datetime.date | None = None
    sex: Sex | None = None
    measures: Mapping[str, float] = field(default_factory=dict)
    clinical: Clinical = field(default_factory=Clinical)
    labels: Mapping[str, str | float] = field(default_factory=dict)  # the diagnosis and the table's own columns


@dataclass(frozen=True)
class _Row:
    number: int
    path: tuple[str, ...]
    record: ClinicalRecord


class ClinicalTable:
    """A row that leaves the eye or the date empty holds for both eyes, or for every date."""

    def __init__(self, table: Table) -> None:
        frame = with_undated_treatments(table.frame, table)
        self._table = table
        own = [column.name for column in table.columns if not column.known or column.name == "diagnosis"]
        columns = {name: values_of(frame, name) for name in own}
        labels = [
            {name: cells[at] for name, cells in columns.items() if cells[at] is not None} for at in range(len(frame))
        ]
        identities = (values_of(frame, name) for name in _IDENTITY)
        records = map(ClinicalRecord, *identities, measures_of(frame), clinical_rows(frame), labels)
        self._rows = list(map(_Row, frame.index.tolist(), map(_path, values_of(frame, "file")), records))
        self._by_file: dict[str, list[_Row]] = {}
        self._by_patient: dict[str, list[_Row]] = {}
        for row in self._rows:
            if row.path:
                self._by_file.setdefault(row.path[-1], []).append(row)
            if row.record.patient:
                self._by_patient.setdefault(id_key(row.record.patient), []).append(row)
        self._used: set[int] = set()
        self.account = replace(table, notes=(*table.notes, *unclear_diagnoses(frame), *_eyeless(self._rows))).account

    def lookup(
        self,
        files: Iterable[str | PathLike[str]] = (),
        patient: str | None = None,
        eye: Eye | None = None,
        date: datetime.date | None = None,
    ) -> ClinicalRecord | None:
        """All that the table says of one scan. It may contradict neither the scan nor itself."""
        named = self._named(list(map(_path, files)))
        scan: dict[str, Any] = {"patient": patient, "eye": eye, "date": date}
        for row in named:
            for key, known in scan.items():
                stated = getattr(row.record, key)
                if None not in (known, stated) and id_key(str(known)) != id_key(str(stated)):
                    problem = f"it gives this scan's {key} as {stated}, but the scan or another row says {known}"
                    raise KeratoError(located(problem, file=self._table.place(row.number), remedy="Correct the row."))
                scan[key] = known or stated
        theirs = self._rows_of(scan["patient"])
        rows = [*named, *filter(None, (_fitted(row, scan["eye"], scan["date"], bool(named)) for row in theirs))]
        self._used.update(row.number for row in rows)
        lasting = [replace(row, record=_lasting(row.record, scan["eye"], scan["date"])) for row in theirs]
        if not rows and not lasting:
            return None
        record = _filled(self._merged(rows), self._history(lasting))
        return replace(record, patient=patient) if patient else record

    def apply(self, visit: Visit) -> Visit:
        """The visit, with what it lacks filled in from the table."""
        record = self.lookup([visit.source] if self._by_file else (), visit.patient, visit.eye, visit.date)
        if record is None:
            return visit
        return replace(
            visit,
            patient=visit.patient or record.patient,
            birth_date=visit.birth_date or record.birth_date,
            sex=visit.sex or record.sex,
            measures={**record.measures, **visit.measures},
            clinical=replace(record.clinical, **dict(_known(visit.clinical))),
        )

    def unmatched(self) -> list[Note]:
        """Call after the lookups."""
        matched = set(map(self._table.row_of, self._used))
        rows = sorted({self._table.row_of(row.number) for row in self._rows} - matched)
        listed = f"row{'s' * (len(rows) > 1)} {some(rows, 20)}"
        text = f"{self._table.source}: no scan matches {listed}. Check the names and dates."
        return [Note("clinical_rows_unmatched", text)] if rows else []

    def _rows_of(self, patient: str | None) -> list[_Row]:
        """The scan may spell the id in another case. The table has two spellings only for two people."""
        rows = self._by_patient.get(id_key(patient or ""), [])
        several = len({row.record.patient for row in rows}) > 1
        return [row for row in rows if row.record.patient == patient] if several else rows

    def _named(self, paths: Sequence[tuple[str, ...]]) -> list[_Row]:
        rows = {
            row.number: row
            for path in filter(None, paths)
            for row in self._by_file.get(path[-1], ())
            if all(ours == theirs for ours, theirs in zip(reversed(path), reversed(row.path), strict=False))
        }
        return list(rows.values())

    def _merged(self, rows: Sequence[_Row]) -> ClinicalRecord:
        def agreed(parts: Iterable[Iterable[tuple[str, Any]]]) -> dict[str, Any]:
            first: dict[str, tuple[Any, int]] = {}
            for row, facts in zip(rows, parts, strict=True):
                for name, value in facts:
                    if (earlier := first.setdefault(name, (value, row.number)))[0] != value:
                        one, other = map(self._table.row_of, (earlier[1], row.number))
                        problem = f"rows {one} and {other} fit the same scan, but differ in {name}"
                        remedy = "Correct one, or tell them apart by eye and date."
                        raise KeratoError(located(problem, file=self._table.source, remedy=remedy))
            return {name: value for name, (value, _) in first.items()}

        records = [row.record for row in rows]
        return ClinicalRecord(
            **agreed([(name, value) for name, value in _known(record) if name in _IDENTITY] for record in records),
            measures=agreed(record.measures.items() for record in records),
            clinical=Clinical(**agreed(_known(record.clinical) for record in records)),
            labels={name: value for record in reversed(records) for name, value in record.labels.items()},
        )

    def _history(self, rows: Sequence[_Row]) -> ClinicalRecord:
        """Who the patient is, on which all rows must agree, and the eye's latest treatments."""
        person = self._merged([replace(row, record=replace(row.record, clinical=Clinical())) for row in rows])
        treatments = sorted(
            (row.record.clinical for row in rows),
            key=lambda clinical: clinical.surgery_date or clinical.cxl_date or datetime.date.min,
        )
        return replace(person, clinical=Clinical(**{name: value for one in treatments for name, value in _known(one)}))


def read_clinical(source: Source, options: TableOptions | None = None, *, secondary: bool = False) -> ClinicalTable:
    sheet = open_table(source, options, secondary=secondary)
    if not {"file", "patient"} & set(sheet.names):
        problem = "there is no `file` or `patient` column by which to find the scans"
        remedy = "If one has another header, give it that meaning (--column HEADER=file or HEADER=patient)."
        raise KeratoError(located(problem, file=sheet.source, remedy=remedy))
    # A bad cell is read as missing, so that a mistyped acuity cannot hide the surgery in the same row.
    keys = [name for name in ("file", "patient", "eye", "date") if name in sheet.names]
    stated = {column.name for column in sheet.columns if column.header}
    facts = [name for name in (*_IDENTITY, *CLINICAL_COLUMNS, *_MEASURES) if name in stated and name not in keys]
    # Beside another id, "Patient" is the name, which no output may hold.
    own = [column.name for column in sheet.columns if not column.known and compact(column.header) != "patient"]
    return ClinicalTable(sheet.read(keys, [*facts, *own], unambiguous=[*keys, *facts]))


def _eyeless(rows: Sequence[_Row]) -> Iterator[Note]:
    for row in rows:
        if not row.path and row.record.eye is None and set(row.record.measures) - {"age_years"}:
            text = f"Acuity and refraction are not used from rows that name no eye, such as row {row.number}."
            yield Note("clinical_row_without_eye", text)
            return


def _path(file: str | PathLike[str] | None) -> tuple[str, ...]:
    """The three files of a Pentacam exam, with or without their endings, are one name."""
    parts = re.split(r"[\\/]", _FILE_ENDING.sub("", narrow(str(file or "")).casefold(), count=1))
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _known(record: Any) -> Iterator[tuple[str, Any]]:
    return ((part.name, value) for part in fields(record) if (value := getattr(record, part.name)) is not None)


def _fitted(row: _Row, eye: Eye | None, date: datetime.date | None, found_by_name: bool) -> _Row | None:
    """As much of one of the patient's rows as is about this scan."""
    record = row.record
    if row.path:  # about another file, which may be a repeat of this scan
        same_visit = not found_by_name and None not in (eye, date) and (record.eye, record.date) == (eye, date)
        return replace(row, record=replace(record, time=None, device=None)) if same_visit else None
    if record.eye not in (None, eye) or record.date not in (None, date):
        return None
    if record.eye is None:  # an acuity or a refraction is never of both eyes
        ages = {name: value for name, value in record.measures.items() if name == "age_years"}
        return replace(row, record=replace(record, measures=ages))
    return row


def _lasting(record: ClinicalRecord, eye: Eye | None, date: datetime.date | None) -> ClinicalRecord:
    """What a row about another day still says of this scan."""
    was = record.clinical
    kept: dict[str, Any] = {}
    earlier = record.date is not None and date is not None and record.date <= date
    if eye is not None and record.eye is eye.fellow and was.keratoconus and (earlier or record.date is None):
        kept["fellow_keratoconus"] = True
    if record.eye in (None, eye):
        if was.cxl_date or (was.cxl and earlier):
            kept |= {"cxl_date": was.cxl_date} if was.cxl_date else {"cxl": True}
        if was.surgery and (was.surgery_date or earlier):
            kept |= {"surgery": was.surgery, "surgery_date": was.surgery_date}
        if was.keratoconus and earlier:
            kept["keratoconus"] = True
    return ClinicalRecord(record.patient, birth_date=record.birth_date, sex=record.sex, clinical=Clinical(**kept))


def _filled(record: ClinicalRecord, history: ClinicalRecord) -> ClinicalRecord:
    clinical = replace(history.clinical, **dict(_known(record.clinical)))
    person = {name: getattr(history, name) for name in ("patient", *_OF_THE_PATIENT) if getattr(record, name) is None}
    return replace(record, clinical=clinical, **person)
