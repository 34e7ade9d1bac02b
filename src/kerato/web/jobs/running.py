"""A job's life. The task queue only wakes a worker; state, progress and cancelling are in the job's own row."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet
from django_tasks import TaskResultStatus, task
from django_tasks_db.models import DBTaskResult

from kerato.domain.errors import KeratoError
from kerato.domain.progress import Progress, no_progress
from kerato.web.disk import FULL, is_full
from kerato.web.records.models import Import, Job, Study

PAUSE_SECONDS = 0.12  # between transactions; SQLite's waiting writers look for their turn every 0.1 s
_PROGRESS_SECONDS = 0.5
_UNFINISHED = (Job.State.WAITING, Job.State.RUNNING)
logger = logging.getLogger(__name__)


class Cancelled(Exception):
    pass


@task(queue_name="records")
def _import_task(key: str) -> None:
    from kerato.web.imports.work import run_import

    run_import(key)


@task(queue_name="studies")
def _study_task(key: str) -> None:
    from kerato.web.studies.work import run_study

    run_study(key)


@transaction.atomic
def enqueue(job: Import | Study) -> None:
    Job.objects.filter(pk=job.pk).update(state=Job.State.WAITING, error="", steps=0, steps_done=0)
    (_import_task if isinstance(job, Import) else _study_task).enqueue(str(job.pk))


def cancel(job: Job) -> bool:
    return bool(Job.objects.filter(pk=job.pk, state__in=_UNFINISHED).update(state=Job.State.CANCELLED))


def claim(key: str) -> bool:
    return bool(Job.objects.filter(pk=key, state=Job.State.WAITING).update(state=Job.State.RUNNING))


@contextmanager
def running(job: Job, shown: Progress = no_progress) -> Iterator[Progress]:
    """Records how a claimed job fails. Its progress callback raises once the job is cancelled."""
    reported_at = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported_at
        shown(done, total)
        if time.monotonic() - reported_at > _PROGRESS_SECONDS:
            reported_at = time.monotonic()
            note(job, steps_done=done, steps=total)

    try:
        yield progress
    except Cancelled:
        pass
    except Exception as error:
        if is_full(error):
            fail(job, FULL)
        elif isinstance(error, KeratoError):
            fail(job, str(error))
        else:
            logger.exception("Job %s failed", job.pk)
            fail(job, f"An internal error ({type(error).__name__}) stopped it. The server's log says where.")


def fail(job: Job, why: str) -> None:
    _while_running(job).update(state=Job.State.FAILED, error=why)


def note(job: Job, **changes: object) -> None:
    """Update a running job. In a transaction, this also keeps a cancelled job from storing anything."""
    if not _while_running(job).update(**changes):
        raise Cancelled


@transaction.atomic
def requeue_interrupted() -> None:
    """At the start: whatever was waiting or running runs again, and uploads that were cut off are dropped."""
    DBTaskResult.objects.all().delete()
    Job.objects.filter(state=Job.State.RECEIVING).delete()
    for table in (Import, Study):
        for job in table.objects.filter(state__in=_UNFINISHED).order_by("created"):
            enqueue(job)


def fail_interrupted(queue: str) -> None:
    """After a worker died. Its job is not run again unasked, since it may be what killed the worker."""
    tasks = DBTaskResult.objects.filter(status=TaskResultStatus.RUNNING, queue_name=queue)
    keys = [each.args_kwargs["args"][0] for each in tasks]
    text = "Its worker stopped, perhaps for lack of memory."
    Job.objects.filter(pk__in=keys, state__in=_UNFINISHED).update(state=Job.State.FAILED, error=text)
    tasks.delete()


def _while_running(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING)
