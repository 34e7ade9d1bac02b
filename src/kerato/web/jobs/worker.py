"""A worker process. Imports and studies each have one, so that a long study holds up no scan."""

import logging
import sys
import threading
import time

import psutil
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.db import close_old_connections
from django_tasks_db.models import DBTaskResult

from kerato.web.imports.batches import drop_old_previews
from kerato.web.imports.watch import Watcher
from kerato.web.jobs.running import PAUSE_SECONDS, fail_interrupted
from kerato.web.records.status import refresh_some

_POLL_SECONDS = 0.4
_CHORE_SECONDS = 1
_TIDY_SECONDS = 3600
logger = logging.getLogger(__name__)


def work(queue: str) -> None:
    fail_interrupted(queue)
    if queue == "records":
        threading.Thread(target=_chores, daemon=True).start()
    else:
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else 5)
    call_command("db_worker", queue_name=queue, interval=_POLL_SECONDS, startup_delay=False, skip_checks=True)


def _chores() -> None:
    watcher, tidy_at = Watcher(), 0.0
    while True:
        try:
            close_old_connections()
            while refresh_some():
                time.sleep(PAUSE_SECONDS)
            watcher.look(time.monotonic())
            if time.monotonic() > tidy_at:
                tidy_at = time.monotonic() + _TIDY_SECONDS
                SessionStore.clear_expired()
                DBTaskResult.objects.filter(finished_at__isnull=False).delete()
                drop_old_previews()
        except Exception:
            logger.exception("Background work failed, and will be tried again")
            time.sleep(30)
        time.sleep(_CHORE_SECONDS)
