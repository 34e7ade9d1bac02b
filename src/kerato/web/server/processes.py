"""The server's processes: Granian's workers for pages, and a worker for each queue. All end when the parent does."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import psutil

from kerato.web.folder import Site
from kerato.web.server.address import Address
from kerato.web.settings import MAX_UPLOAD_FILES, QUEUES, configure

_MOST_PAGE_WORKERS = 4
_THREADS = 6  # of each page worker, and so its database connections
_RESTART_SECONDS = 2


def run_server(site: Site, address: Address, on_ready: Callable[[], None]) -> None:
    """Returns when the server is told to stop."""
    # Granian's threads get 2 MB of stack otherwise, which OpenBLAS overflows when it runs on several cores.
    os.environ["RUST_MIN_STACK"] = str(16 * 2**20)
    from granian import Granian
    from granian.constants import Interfaces, SSLProtocols
    from granian.log import LogLevels

    server = Granian(
        "kerato",
        address=address.host,
        port=address.port,
        interface=Interfaces.WSGI,
        workers=1 if os.name == "nt" else min(os.cpu_count() or 1, _MOST_PAGE_WORKERS),  # Granian's limit on Windows
        blocking_threads=_THREADS,
        websockets=False,
        log_level=LogLevels.error,
        ssl_cert=address.cert,
        ssl_key=address.key,
        ssl_protocol_min=SSLProtocols.tls12,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
    )
    stopping = threading.Event()
    keepers = [threading.Thread(target=_keep_working, args=(site, queue, stopping), daemon=True) for queue in QUEUES]
    for thread in (*keepers, threading.Thread(target=_when_listening, args=(address, on_ready), daemon=True)):
        thread.start()
    try:
        server.serve(target_loader=partial(_pages, site), wrap_loader=False)
    finally:
        stopping.set()
        # Jobs are made to survive a kill, so there is nothing to wait for.
        while any(keeper.is_alive() for keeper in keepers):
            for worker in multiprocessing.active_children():
                with suppress(psutil.Error):
                    _kill_tree(psutil.Process(worker.pid))
            time.sleep(0.05)


def _when_listening(address: Address, on_ready: Callable[[], None]) -> None:
    """Granian's workers open the port themselves, once they have loaded the application."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host)
    while True:
        try:
            socket.create_connection((host, address.port), timeout=1).close()
        except OSError:
            time.sleep(0.1)
        else:
            return on_ready()


def _keep_working(site: Site, queue: str, stopping: threading.Event) -> None:
    while True:
        worker = multiprocessing.get_context("spawn").Process(target=_jobs, args=(site, queue))
        worker.start()
        worker.join()
        if stopping.wait(_RESTART_SECONDS):
            return


def _pages(site: Site) -> Any:
    _begin(site)
    from django.core.handlers.wsgi import WSGIHandler

    _allow_many_files()
    import_module("kerato.web.urls")
    return WSGIHandler()


def _allow_many_files() -> None:
    """Each file of a large upload stays open until the request ends, and the usual limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 3 * MAX_UPLOAD_FILES
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard))


def _jobs(site: Site, queue: str) -> None:
    _begin(site)
    from kerato.web.jobs.worker import work

    work(queue)


def _begin(site: Site) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is the parent's to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    configure(site)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_tree(psutil.Process())


def _kill_tree(process: psutil.Process) -> None:
    for each in (*process.children(recursive=True), process):
        with suppress(psutil.Error):
            each.kill()
