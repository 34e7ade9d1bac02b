"""Removing a patient's traces, and then what the database still keeps of the removed rows."""

import logging
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from uuid import UUID

from django.apps import apps
from django.contrib.messages.storage.session import SessionStorage
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import DatabaseError, connection, transaction
from django.shortcuts import get_object_or_404

from kerato.domain.errors import KeratoError
from kerato.web.erasure.traces import Traces, traces_of
from kerato.web.records.actions import check_version
from kerato.web.records.audit import audit
from kerato.web.records.bulk import among
from kerato.web.records.models import (
    AuditEvent,
    ClinicSettings,
    Entry,
    Exam,
    Import,
    Job,
    Patient,
    Repeat,
    StoredFile,
    Study,
    User,
)

_ERASED = "(erased)"
logger = logging.getLogger(__name__)


@transaction.atomic
def erase(user: User, pk: UUID, version: int, mentions: Collection[UUID] = ()) -> None:
    """`mentions` are further files that name the patient. One that a study was run on takes the study with it."""
    ClinicSettings.lock()
    patient = get_object_or_404(Patient.objects.select_for_update(), pk=pk)
    check_version(patient, version)
    traces = traces_of(patient)
    studies = Study.objects.filter(storedfile__in=mentions)
    if Import.objects.filter(state__in=Job.BUSY).exists() or studies.filter(state__in=Job.BUSY).exists():
        raise KeratoError("An import, or a study on a table with this patient, is under way. Let it end first.")

    keys = {*traces.scan_files, *map(str, mentions), *(str(table.pk) for table in traces.tables)}
    files = StoredFile.objects.filter(pk__in=keys)
    jobs = {*files.values_list("job", flat=True), *(job.pk for job in traces.imports)}
    counts = {"exams": len(traces.exams), "files": files.count(), "studies": studies.count()}
    Study.objects.filter(pk__in=list(studies.values_list("pk", flat=True))).delete()
    files.delete()
    _remove_exams(traces)
    _clean_imports(traces, jobs, keys)
    Entry.objects.filter(patient=patient).delete()
    AuditEvent.objects.filter(patient_key=pk).update(detail={})
    audit(user, "erased a patient", patient, **counts)
    patient.delete()
    _drop_unread_messages()


def sweep(backups: Iterable[Path]) -> list[str]:
    """After an erasure, outside any transaction. Returns what could not be cleared."""
    left = []
    for path in backups:
        try:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        except OSError:
            left.append(f"The backup {path.name} could not be deleted.")
    try:
        rewritten = _rewrite_database()
    except DatabaseError:
        logger.exception("The database could not be rewritten")
        rewritten = False
    if not rewritten:
        left.append(
            "The database was busy or its disk too full to rewrite it, so its files may still hold fragments of the "
            "record. Ask whoever runs the server to VACUUM it."
        )
    return left


def _remove_exams(traces: Traces) -> None:
    Repeat.objects.filter(fingerprint__in=among(exam.fingerprint for exam in traces.exams)).delete()
    for number in traces.names.ids:
        Repeat.objects.filter(reading__number=number).delete()
    Exam.objects.filter(pk__in=among(exam.pk for exam in traces.exams)).delete()
    nameless = {"number": "", "last_name": "", "first_name": "", "birth_date": None, "source": _ERASED}
    Exam.objects.filter(pk__in=among(exam.pk for exam in traces.strays)).update(**nameless)


def _clean_imports(traces: Traces, theirs: Collection[UUID], deleted: Collection[str]) -> None:
    """An import's title and messages quote file names and cells."""

    def cleaned(value: object, short_ids: bool) -> object:
        if isinstance(value, dict):
            return {key: item if key == "files" else cleaned(item, short_ids) for key, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item, short_ids) for item in value]
        return _ERASED if isinstance(value, str) and traces.names.found_in(value, short_ids=short_ids) else value

    for key, title, error, result in Import.objects.values_list("pk", "title", "error", "result"):
        told = {name: result[name] for name in ("failures", "tables") if name in result}
        if "failures" in told:
            told["failures"] = [each for each in told["failures"] if not any(key in deleted for key in each["files"])]
        new = [cleaned(value, key in theirs) for value in (title, error, told)]
        if [*new[:2], result | new[2]] != [title, error, result]:
            Job.objects.filter(pk=key).update(title=new[0], error=new[1], result=result | new[2])


def _drop_unread_messages() -> None:
    for session in Session.objects.all():
        if (stored := session.get_decoded()).pop(SessionStorage.session_key, None):
            Session.objects.filter(pk=session.pk).update(session_data=SessionStore().encode(stored))


def _rewrite_database() -> bool:
    """Both databases leave a deleted row's bytes, and those of its earlier versions, in their files until then."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchone()[0]
        tables = [table._meta.db_table for table in apps.get_app_config("records").get_models()]
        tables.append(Session._meta.db_table)
        cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(map(connection.ops.quote_name, tables))}")
        return True
