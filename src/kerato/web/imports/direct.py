"""A few scans, stored at once and without a preview: for one patient, or from the API."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.shortcuts import get_object_or_404

from kerato.domain.errors import KeratoError, located
from kerato.domain.eye import Eye
from kerato.domain.scan import ScanFile
from kerato.readers.scans import group_exams
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.web.disk import require_database_room
from kerato.web.imports.copies import Copies
from kerato.web.imports.exams import scan_exam
from kerato.web.imports.filing import Matcher, Outcome, disputes, file_exams, misfit, place, stored_exams
from kerato.web.imports.repeats import retire, says_more
from kerato.web.imports.unpacking import unpack
from kerato.web.imports.work import drop_unused_files
from kerato.web.measuring import read
from kerato.web.records.audit import audit
from kerato.web.records.models import ClinicSettings, Exam, Import, Job, Patient, StoredFile, User

MAX_FILES = 60
MAX_BYTES = 100 * 10**6
Read = tuple[Exam, Sequence[ScanFile]]


def upload_for_patient(
    user: User, pk: UUID, files: Iterable[UploadedFile], eye: Eye | None = None, date: datetime.date | None = None
) -> int:
    """Returns how many scans were new to the record. If one is refused, none is stored."""
    scans = read_uploads(files, ClinicalRecord(eye=eye, date=date))
    with transaction.atomic():
        ClinicSettings.lock()
        patient = get_object_or_404(Patient.objects.select_for_update(), pk=pk)
        for exam, _ in scans:
            _check_is_theirs(exam, patient)
        stored = stored_exams([exam for exam, _ in scans])
        if any(exam.patient_id not in (None, patient.pk) for exam in stored.values()):
            raise KeratoError("This scan is in another patient's record. Send it to the inbox from there first.")
        copies = Copies().load(stored)
        for exam, _ in scans:
            if problem := copies.settle(exam, in_doubt=False):
                raise KeratoError(located(problem, file=exam.source, remedy="Send that one to the inbox first."))
            copies.filed(exam)
        batch, exams = _store(user, "Added from a patient's page", scans)
        filed = {key: exam for key, exam in stored.items() if exam.patient_id}
        known = [x for x in exams if x.fingerprint in filed and not says_more(x, filed[x.fingerprint])]
        added = [(exam, patient) for exam in exams if exam not in known]
        retire(known)
        place(batch, added, stored)
        _close(batch, {Outcome.JOINS.value: len(added), Outcome.KNOWN.value: len(known)})
    return len(added)


@transaction.atomic
def store_scans(user: User | None, title: str, scans: Sequence[Read]) -> list[tuple[Exam, bool]]:
    """File scans by the usual rule. Returns each one as stored, and whether it is new."""
    ClinicSettings.lock()
    batch, exams = _store(user, title, scans)
    distinct, matcher = {exam.fingerprint: exam for exam in exams}, Matcher(batch)
    sent = [distinct[exam.fingerprint] for exam, _ in scans]  # filing may give a scan its copy's fingerprint
    _close(batch, file_exams(batch, exams, matcher))
    if problems := disputes(exams, matcher.stored):
        raise KeratoError(problems[0])
    stored = matcher.stored | {exam.fingerprint: exam for exam in exams if exam.state != Exam.State.PREVIEW}
    return [(stored[exam.fingerprint], exam.fingerprint not in matcher.stored) for exam in sent]


def read_uploads(uploads: Iterable[UploadedFile], told: ClinicalRecord) -> list[Read]:
    files: list[ScanFile] = []
    for file in unpack((upload.name or "", upload) for upload in uploads):
        files.append(file)
        if len(files) > MAX_FILES or sum(len(each.content) for each in files) > MAX_BYTES:
            raise KeratoError(f"More than {MAX_FILES} files or {MAX_BYTES // 10**6} MB belong on the Import page.")
    return read_scans(files, told)


def read_scans(files: Sequence[ScanFile], told: ClinicalRecord) -> list[Read]:
    found = group_exams(files)
    if found.others or not files:
        name = found.others[0].name if files else None
        raise KeratoError(located("this is not a scan's export", file=name, remedy="Tables belong on the Import page."))
    exports = [tuple(file for file in export.files if isinstance(file, ScanFile)) for export in found.exams]
    scans = [(read(parts, None), parts) for parts in exports]
    if told.eye and sum(scan.eye is None for scan, _ in scans) > 1:
        raise KeratoError("Several of these scans name no eye. Send them one at a time.")
    return [(scan_exam(scan, told), parts) for scan, parts in scans]


def _check_is_theirs(exam: Exam, patient: Patient) -> None:
    born = {birth_date for _, birth_date in patient.identities()}
    other_birth = exam.birth_date and patient.birth_date and exam.birth_date not in born
    if (exam.number and not patient.goes_by(exam.number)) or other_birth:
        problem = f"its {'date of birth' if other_birth else 'patient id'} is not this patient's"
        remedy = "If the file is wrong, import it on the Import page and assign it from there."
        raise KeratoError(located(problem, file=exam.source, remedy=remedy))
    if not exam.eye or not exam.date:
        raise KeratoError(
            located(f"the file holds no {'date' if exam.eye else 'eye'}", file=exam.source, remedy="Give it.")
        )
    if problem := misfit(exam, patient):
        raise KeratoError(located(problem, file=exam.source))


def _store(user: User | None, title: str, scans: Sequence[Read]) -> tuple[Import, list[Exam]]:
    require_database_room(sum(len(file.content) for _, files in scans for file in files))
    batch = Import.objects.create(user=user, title=title, stage=Import.Stage.CONFIRMED, state=Job.State.DONE)
    distinct = {exam.fingerprint: (exam, files) for exam, files in sorted(scans, key=lambda scan: len(scan[1]))}
    for exam, files in distinct.values():
        stored = StoredFile.objects.bulk_create(StoredFile.of(batch, file.name, file.content) for file in files)
        exam.batch, exam.file_keys = batch, [str(file.pk) for file in stored]
    audit(user, "confirmed an import", batch=batch.pk)
    return batch, [exam for exam, _ in distinct.values()]


def _close(batch: Import, filed: Mapping[str, int]) -> None:
    batch.result = {"filed": filed}
    Job.objects.filter(pk=batch.pk).update(result=batch.result)
    if filed.get(Outcome.KNOWN):
        drop_unused_files(batch)
