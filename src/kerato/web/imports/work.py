"""An import's background work: first the preview, and once that is confirmed, the filing.

Filing goes in small transactions, so that pages keep answering. A restart carries on with what is left.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from operator import attrgetter

from django.db import connection, transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from kerato.domain.bulk import in_bulk
from kerato.domain.progress import Progress, no_progress
from kerato.web.disk import DiskFull, require_database_room
from kerato.web.imports.filing import CHUNK, Matcher, disputes, file_exams, stored_exams
from kerato.web.imports.reading import Reading
from kerato.web.jobs.running import PAUSE_SECONDS, claim, fail, note, running
from kerato.web.records.audit import audit
from kerato.web.records.bulk import Item, among, chunks, insert_all, select_all
from kerato.web.records.models import Exam, Following, Import, Job, Patient, Repeat, StoredFile
from kerato.web.records.status import refresh

_EXAM_BYTES = 1800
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
        if batch.unattended:
            _file_unseen(batch, progress)
        elif batch.stage == Import.Stage.PREVIEW:
            try:
                _preview(batch, progress)
            except DiskFull:
                _previewed(batch).delete()  # half a preview is of no use, and its room is needed
                raise
        else:
            _file_previewed(batch, progress)
        note(batch, state=Job.State.DONE)


def _preview(batch: Import, progress: Progress) -> None:
    _previewed(batch).delete()
    reading, matcher = Reading(batch), Matcher(batch)
    counts: Counter[str] = Counter()
    samples = []
    with closing(reading.exams(progress)) as exams:  # a table that is left half-read holds off the garbage collector
        for chunk in chunks(exams, CHUNK):
            for exam, (outcome, _) in zip(chunk, matcher.decide(chunk, Patient.objects.all()), strict=True):
                counts[outcome.value] += 1
                if counts[outcome.value] <= _SAMPLES:
                    samples.append([str(exam.pk), outcome.value])
            reading.remark(disputes(chunk, matcher.stored))
            require_database_room(_room(len(chunk)))
            with transaction.atomic():
                note(batch, error="")
                insert_all(chunk)
    note(batch, result=reading.account() | {"expected": counts, "samples": samples})


def _file_previewed(batch: Import, progress: Progress) -> None:
    # By id, so that most patients are worked out once.
    keys = list(_previewed(batch).order_by("number", "created").values_list(Cast("pk", TextField()), flat=True))
    require_database_room(_room(len(keys)) // 2)
    for chunk in _in_turns(keys, CHUNK, progress):
        exams = select_all(Exam.objects.filter(pk__in=among(chunk)))
        _file(batch, sorted(exams, key=attrgetter("number", "created")))
    if batch.options.get("enrol"):
        _enrol(batch)
    drop_unused_files(batch)


def _file_unseen(batch: Import, progress: Progress) -> None:
    """Nobody will look at a preview, so none is stored. After a stop, the files are read again."""
    _previewed(batch).delete()
    reading = Reading(batch)
    exams = sorted(reading.exams(progress), key=attrgetter("number"))
    if batch.stage == Import.Stage.PREVIEW:
        require_database_room(_room(len(exams)))
        for scans in chunks((exam for exam in exams if exam.has_maps), CHUNK):
            reading.remark(disputes(scans, stored_exams(scans)))
        batch.stage, batch.result = Import.Stage.CONFIRMED, reading.account()
        with transaction.atomic():
            note(batch, result=batch.result)
            Import.objects.filter(pk=batch.pk).update(stage=batch.stage)
            audit(batch.user, "confirmed an import", batch=batch.pk)
    brought = (table.objects.filter(batch=batch).values_list("fingerprint", flat=True) for table in (Exam, Repeat))
    done = set(chain(*brought))
    for chunk in _in_turns([exam for exam in exams if exam.fingerprint not in done], CHUNK, progress):
        _file(batch, chunk)
    drop_unused_files(batch)


def _room(exams: int) -> int:
    """In bytes. One transaction's worth stands in the log as well."""
    return _EXAM_BYTES * (exams + min(exams, CHUNK))


def _previewed(batch: Import) -> QuerySet[Exam]:
    return Exam.objects.filter(batch=batch, state=Exam.State.PREVIEW)


@transaction.atomic
@in_bulk()
def _file(batch: Import, exams: list[Exam]) -> None:
    batch.result["filed"] = Counter(batch.result.get("filed")) + file_exams(batch, exams)
    note(batch, result=batch.result)


def _enrol(batch: Import) -> None:
    found = Patient.objects.filter(candidate=True, exam__batch=batch).values_list("pk", flat=True).distinct()
    for chunk in _in_turns(list(found), CHUNK // 20):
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
    for chunk in _in_turns(unused, CHUNK):
        StoredFile.objects.filter(pk__in=chunk).delete()


def _in_turns(items: list[Item], size: int, progress: Progress = no_progress) -> Iterator[list[Item]]:
    """With a pause between, in which others can write."""
    for turn, chunk in enumerate(chunks(items, size)):
        if turn and connection.vendor == "sqlite":
            time.sleep(PAUSE_SECONDS)
        progress(turn * size, len(items))
        yield chunk
