"""An import's background work: first the preview, and once that is confirmed, the filing.

Filing goes in small transactions, so that pages keep answering. A restart carries on with what is left.
"""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from django.db import connection, transaction

from kerato.domain.plain import to_plain
from kerato.domain.progress import Progress, no_progress
from kerato.web.imports.filing import CHUNK, Matcher, disputes, file_exams
from kerato.web.imports.reading import Reading
from kerato.web.jobs.running import PAUSE_SECONDS, claim, fail, note, running
from kerato.web.records.audit import audit
from kerato.web.records.bulk import insert_all
from kerato.web.records.models import Exam, Following, Import, Job, Patient, StoredFile
from kerato.web.records.status import refresh

_SAMPLES = 50  # of each outcome, in the preview


def run_import(key: str) -> None:
    if claim(key):
        _run(Import.objects.get(pk=key), no_progress)


def run_now(batch: Import, shown: Progress = no_progress) -> None:
    """In this process, for a batch that was never enqueued."""
    Job.objects.filter(pk=batch.pk).update(state=Job.State.RUNNING)
    try:
        _run(batch, shown)
    except KeyboardInterrupt:
        fail(batch, "It was interrupted.")  # so that the Import page can carry on with it, or undo it
        raise
    batch.refresh_from_db()


def _run(batch: Import, shown: Progress) -> None:
    with running(batch, shown) as progress:
        if batch.stage == Import.Stage.PREVIEW:
            _preview(batch, progress)
        if batch.stage == Import.Stage.CONFIRMED:
            _file(batch, progress)
        note(batch, state=Job.State.DONE)


def _preview(batch: Import, progress: Progress) -> None:
    Exam.objects.filter(batch=batch).delete()
    reading, matcher = Reading(batch), Matcher(batch)
    counts: Counter[str] = Counter()
    samples = []
    exams = reading.exams(progress)
    while chunk := list(islice(exams, CHUNK)):
        patients = list(Patient.objects.filter(number__in={exam.number for exam in chunk}))
        for exam, (outcome, _) in zip(chunk, matcher.decide(chunk, patients), strict=True):
            exam.batch = batch
            counts[outcome.value] += 1
            if counts[outcome.value] <= _SAMPLES:
                samples.append([str(exam.pk), outcome.value])
        reading.failures += [{"text": text, "files": []} for text in disputes(chunk, matcher.stored)]
        with transaction.atomic():
            note(batch, error="")
            insert_all(chunk)
    tables = [
        to_plain(table) | {"columns": [[c.header, c.name, c.meaning, c.known] for c in table.columns if c.header]}
        for table in reading.tables
    ]
    batch.result = {"expected": counts, "samples": samples, "failures": reading.failures, "tables": tables}
    batch.result["books"] = reading.book_keys
    with transaction.atomic():
        note(batch, result=batch.result)
        if batch.unattended:
            batch.stage = Import.Stage.CONFIRMED
            Import.objects.filter(pk=batch.pk).update(stage=batch.stage)
            audit(batch.user, "confirmed an import", batch=batch.pk)


def _file(batch: Import, progress: Progress) -> None:
    # By id, so that most patients are worked out once.
    keys = list(
        Exam.objects.filter(batch=batch, state=Exam.State.PREVIEW).order_by("number", "source").values_list("pk")
    )
    for done, chunk in _chunks([key for (key,) in keys], CHUNK):
        progress(done, len(keys))
        with transaction.atomic():
            exams = sorted(Exam.objects.filter(pk__in=chunk), key=lambda exam: (exam.number, exam.created))
            batch.result["filed"] = Counter(batch.result.get("filed")) + file_exams(batch, exams)
            note(batch, result=batch.result)
    if batch.options.get("enrol"):
        _enrol(batch)
    drop_unused_files(batch)


def _enrol(batch: Import) -> None:
    found = Patient.objects.filter(candidate=True, exam__batch=batch).values_list("pk", flat=True).distinct()
    for _, chunk in _chunks(list(found), CHUNK // 20):
        with transaction.atomic():
            patients = list(Patient.objects.select_for_update().filter(pk__in=chunk, candidate=True).order_by("pk"))
            for patient in patients:
                patient.following, patient.version = Following.ENROLLED, patient.version + 1
                patient.save()
                audit(batch.user, "enrolled", patient, batch=batch.pk)
            refresh(patients)


def drop_unused_files(batch: Import) -> None:
    """Files that added no exam are not kept, except those that failed, which can be read again with answers."""
    kept = Exam.objects.filter(batch=batch).values_list("file_keys", flat=True).distinct()
    used = {key for keys in kept for key in keys}
    used.update(key for failure in batch.result.get("failures", ()) for key in failure["files"])
    if used:  # a table that says whose the scans are is an original too
        used.update(batch.result.get("books", ()))
    unused = [key for key in StoredFile.objects.filter(job=batch).values_list("pk", flat=True) if str(key) not in used]
    for _, chunk in _chunks(unused, CHUNK):
        StoredFile.objects.filter(pk__in=chunk).delete()


def _chunks(keys: list, size: int) -> Iterator[tuple[int, list]]:
    for start in range(0, len(keys), size):
        if start and connection.vendor == "sqlite":
            time.sleep(PAUSE_SECONDS)
        yield start, keys[start : start + size]
