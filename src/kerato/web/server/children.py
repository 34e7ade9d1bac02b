"""What runs in the server's child processes."""

import gc
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, cast

from kerato.domain.processes import follow_parent
from kerato.web.folder import Site
from kerato.web.settings import MAX_UPLOAD_FILES, configure


def load_pages(site: Site, gate: Any) -> Any:
    """`gate` is a pipe, which the parent closes once the records are ready."""
    with _loading(site):
        from django.core.handlers.wsgi import WSGIHandler

        _allow_many_files()
        import_module("kerato.web.urls")
        application = WSGIHandler()
    wait([gate])
    return application


def run_jobs(site: Site, queue: str) -> None:
    with _loading(site):
        from kerato.web.jobs.worker import work
    work(queue)


@contextmanager
def _loading(site: Site) -> Iterator[None]:
    if parent := multiprocessing.parent_process():
        follow_parent(cast(int, parent.pid))
    gc.disable()  # what is imported lasts, and sweeping it takes a third of the time to load
    configure(site)
    yield
    gc.freeze()
    gc.enable()


def _allow_many_files() -> None:
    """Each file of a large upload stays open until the request ends, and the usual limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 3 * MAX_UPLOAD_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard))
