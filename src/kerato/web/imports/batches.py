"""What people do with an import: hand it in, answer its questions, confirm, discard or undo it."""

import datetime
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404
from django.utils import timezone

from kerato.domain.errors import KeratoError
from kerato.domain.scan import ScanFile
from kerato.web.disk import DiskFull, is_full, require_database_room
from kerato.web.imports.filing import CHUNK, Outcome, file_exams
from kerato.web.imports.repeats import hand_over
from kerato.web.jobs.running import enqueue
from kerato.web.records.actions import Conflict
from kerato.web.records.audit import audit, event
from kerato.web.records.bulk import chunks, insert_all
from kerato.web.records.models import ClinicSettings, Exam, Import, Job, Patient, StoredFile, User
from kerato.web.records.status import STALE, refresh_some

PREVIEW_DAYS = 7


def receive(
    user: User | None, title: str, files: Iterable[ScanFile], *, unattended: bool = False, **options: Any
) -> Import:
    """Store the files, one at a time. The import is then ready to be enqueued."""
    batch = Import.objects.create(user=user, title=title, unattended=unattended, options=options)
    try:
        count = 0
        for file in files:
            stored = StoredFile.of(batch, file.name, file.content)
            require_database_room(2 * len(stored.packed))  # it passes through the log
            stored.save(force_insert=True)
            count += 1
        if not count:
            raise KeratoError("There are no files to import.")
        audit(user, "handed in files", batch=batch.pk, files=count)
    except BaseException as error:
        batch.delete()
        if is_full(error):
            raise DiskFull from error
        raise
    return batch


@transaction.atomic
def answer(key: UUID, answers: dict[str, Any]) -> None:
    batch = _preview(key)
    batch.options, batch.result = answers, {}
    batch.save()
    enqueue(batch)


@transaction.atomic
def confirm(user: User, key: UUID, seen: str, *, enrol: bool = False) -> None:
    """`seen` names the preview that the user looked at, in case a colleague has answered differently since."""
    batch = _preview(key)
    if batch.state != Job.State.DONE or seen != preview_mark(batch):
        raise Conflict("The preview has changed. Check it again.")
    batch.stage, batch.user, batch.options["enrol"] = Import.Stage.CONFIRMED, user, enrol
    batch.save()
    audit(user, "confirmed an import", batch=batch.pk)
    enqueue(batch)


def preview_mark(batch: Import) -> str:
    """Each reading gives its exams new keys."""
    return next((key for key, _ in batch.result.get("samples", ())), "")


@transaction.atomic
def discard(user: User | None, key: UUID) -> None:
    batch = _locked(key)
    if batch.stage != Import.Stage.PREVIEW:
        raise Conflict("This import has been confirmed meanwhile.")
    Exam.objects.filter(batch=batch).delete()
    audit(user, "discarded a preview", batch=batch.pk)
    batch.delete()


@transaction.atomic
def resume(key: UUID) -> None:
    if (batch := _locked(key)).state == Job.State.FAILED and batch.stage != Import.Stage.UNDONE:
        enqueue(batch)


@transaction.atomic
def reread_failures(user: User, key: UUID) -> Import:
    """Move the files that failed to a preview of their own, where their questions can be answered."""
    batch = _locked(key)
    keys = [key for failure in batch.result.get("failures", ()) for key in failure["files"]]
    if batch.stage != Import.Stage.CONFIRMED or batch.busy or not keys:
        raise Conflict("This import has no files to read again.")
    again = Import.objects.create(user=user, title=f"Unread files of {batch.title}")
    StoredFile.objects.filter(pk__in=keys).update(job=again)
    batch.result["failures"] = []
    batch.save()
    enqueue(again)
    return again


def undo(user: User, key: UUID) -> None:
    """Remove the exams that only this import brought, and the patients that imports made and that now have nothing."""
    with transaction.atomic():
        ClinicSettings.lock()
        batch = _locked(key)
        if batch.stage != Import.Stage.CONFIRMED or batch.busy:
            raise Conflict("Only an import that has ended can be undone, and only once.")
        exams = Exam.objects.filter(batch=batch)
        touched = Patient.objects.filter(pk__in=exams.values("patient"))
        insert_all([event(user, "undid an import", patient, batch=batch.pk) for patient in touched.only("pk")])
        touched.update(version=F("version") + 1, recheck_on=STALE)
        anew = hand_over(batch)
        removed, _ = exams.delete()
        Patient.objects.filter(recheck_on=STALE, made_by_import=True, exam=None, entry=None).delete()
        for heir, theirs in anew.items():
            for chunk in chunks(theirs, CHUNK):
                file_exams(heir, chunk)
        StoredFile.objects.filter(job=batch).delete()
        batch.stage, batch.state, batch.result = Import.Stage.UNDONE, Job.State.DONE, {}
        batch.save()
        audit(user, "undid an import", batch=batch.pk, exams=removed)
    refresh_some()  # the worker sees to the rest of a large one


def tally(batch: Import) -> dict[str, int]:
    """How many exams had each outcome, or in a preview will have it."""
    counts = batch.result.get("expected" if batch.stage == Import.Stage.PREVIEW else "filed", {})
    found = {outcome.value: counts.get(outcome, 0) for outcome in Outcome}
    found["filed"] = found[Outcome.JOINS] + found[Outcome.NEW_PATIENT]
    return found | {"new": found["filed"] + found[Outcome.INBOX], "failed": len(batch.result.get("failures", ()))}


def drop_old_previews() -> None:
    before = timezone.now() - datetime.timedelta(days=PREVIEW_DAYS)
    for batch in Import.objects.filter(stage=Import.Stage.PREVIEW, unattended=False, created__lt=before):
        discard(None, batch.pk)


def _locked(key: UUID) -> Import:
    return get_object_or_404(Import.objects.select_for_update(), pk=key)


def _preview(key: UUID) -> Import:
    batch = _locked(key)
    if batch.stage != Import.Stage.PREVIEW or batch.busy:
        raise Conflict("This import has moved on since you opened it.")
    return batch
