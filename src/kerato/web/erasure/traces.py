"""Everything that holds one patient: by reference, or because its text names them."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db.models import Q, QuerySet

from kerato.domain.errors import KeratoError
from kerato.web.folder import BACKUPS_FOLDER
from kerato.web.imports.unpacking import unpack
from kerato.web.records.bulk import among
from kerato.web.records.models import Exam, Job, Patient, Repeat, StoredFile, Study

_SHORTEST_TELLING_ID = 4  # letters; a shorter id stands in any table of numbers
_ENCODINGS = ("utf-8", "cp1252", "utf-16-le")


@dataclass(frozen=True)
class Names:
    """The ids and names that a patient has gone by, in the record and in its exams."""

    ids: frozenset[str]
    names: frozenset[tuple[str, ...]]

    def found_in(self, text: str, *, short_ids: bool = False) -> bool:
        """By an id, or by the last and the first name, each as a whole word."""
        text = text.casefold()

        def has(word: str) -> bool:
            # The word comes first, which lets the search skip ahead. Part of a decimal number is no id.
            word = re.escape(word.casefold())
            return bool(re.search(rf"{word}(?<![^\W_]{word})(?<![0-9]\.{word})(?![^\W_]|\.[0-9])", text))

        ids = (each for each in self.ids if short_ids or len(each) >= _SHORTEST_TELLING_ID)
        return any(map(has, ids)) or any(all(map(has, name)) for name in self.names)


@dataclass(frozen=True)
class Traces:
    patient: Patient
    names: Names
    exams: list[Exam]  # in the record, the inbox or a preview, or set aside
    strays: list[Exam]  # filed with other patients, though their files name this one
    namesakes: int  # waiting exams that share only the id, or only the name or the scan
    imports: set[Job]  # those that brought the exams

    @property
    def scan_files(self) -> set[str]:
        return {key for exam in self.exams if exam.has_maps for key in exam.file_keys}

    @property
    def tables(self) -> QuerySet[StoredFile]:
        """The tables that the exams were read from. Other patients' rows are stored apart from them."""
        keys = {key for exam in self.exams if not exam.has_maps for key in exam.file_keys}
        return StoredFile.objects.filter(pk__in=keys).defer("packed").order_by("name")


def traces_of(patient: Patient) -> Traces:
    identities = patient.identities()
    numbers, born = zip(*identities, strict=True)
    filed = list(Exam.objects.filter(patient=patient))
    by_id = Q(number__in=numbers)
    unopposed = Q(birth_date=None) & (Q(last_name="") | Q(last_name__iexact=patient.last_name))
    alike = Q(heights__in=among(exam.heights for exam in filed))
    if patient.last_name:
        alike |= Q(last_name__iexact=patient.last_name, first_name__iexact=patient.first_name, birth_date__in=born)
    others = Exam.objects.filter(by_id | alike).exclude(patient=patient)
    # What waits under another id may be a corrected export, which is meant to outlive this record.
    unclaimed = by_id | Q(number="") | Q(state=Exam.State.DISCARDED)
    loose = list(others.filter((by_id & (Q(birth_date__in=born) | unopposed)) | (alike & unclaimed), patient=None))
    exams = filed + loose

    # An exam that was assigned by hand may state somebody else, whose files must not be taken for this patient's.
    own = [patient, *(exam for exam in exams if exam.number in numbers)]
    names = frozenset(tuple(filter(None, (each.last_name, each.first_name))) for each in own if each.last_name)
    repeats = Repeat.objects.filter(fingerprint__in=among(exam.fingerprint for exam in exams))
    imports = Job.objects.filter(pk__in={*(exam.batch_id for exam in exams), *repeats.values_list("batch", flat=True)})
    return Traces(
        patient,
        Names(frozenset(numbers), names),
        exams,
        strays=list(others.filter(by_id, birth_date__in=born).exclude(patient=None).select_related("patient")),
        namesakes=others.filter(patient=None).count() - len(loose),
        imports=set(imports),
    )


def mentions(traces: Traces) -> Iterator[StoredFile]:
    """Other files that seem to name the patient: those that no exam rests on, other tables, and studies' tables."""
    scans = Exam.objects.filter(has_maps=True).values_list("file_keys", flat=True)
    settled = {*(key for keys in scans for key in keys), *(str(table.pk) for table in traces.tables)}
    pseudonymised = Study.objects.filter(on_records=True).values("pk")
    files = StoredFile.objects.filter(is_output=False).exclude(job__in=pseudonymised)
    for key in files.order_by("name").values_list("pk", flat=True):
        if str(key) not in settled and (file := files.select_related("job").filter(pk=key).first()):
            short_ids = file.job in traces.imports
            if any(traces.names.found_in(text, short_ids=short_ids) for text in _texts(file)):
                file.packed = b""
                yield file


def kept_backups() -> list[Path]:
    """What an upgrade or a restore left in the data folder."""
    return sorted((settings.SITE.folder / BACKUPS_FOLDER).glob("*"))


def _texts(file: StoredFile) -> Iterator[str]:
    """Its bytes as any export might have meant them, since the file may be one that could not be read."""
    yield file.name
    if (content := file.content).startswith(b"PK"):
        with suppress(KeratoError):
            for member in unpack([("workbook.zip", io.BytesIO(content))]):
                yield re.sub(r"<[^<>]*>", " ", member.content.decode(errors="ignore"))
    else:
        yield from (content.decode(encoding, "ignore") for encoding in _ENCODINGS)
