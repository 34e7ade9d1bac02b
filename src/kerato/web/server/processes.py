"""The server's parent process: it starts and stops Granian's workers for pages, and a worker for each queue."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from kerato.domain.errors import KeratoError
from kerato.domain.processes import kill_tree, starting_children
from kerato.web.folder import Site
from kerato.web.server.address import Address
from kerato.web.server.children import load_pages, run_jobs
from kerato.web.settings import QUEUES

_MOST_PAGE_WORKERS = 4
_THREADS = 6  # of each page worker, and so its database connections
_RESTART_SECONDS = 2


def run_server(
    site: Site, address: Address, prepare: Callable[[threading.Event], str], on_ready: Callable[[str], None]
) -> None:
    """Returns when the server is told to stop. `prepare` readies the records, and its text goes to `on_ready`."""
    server, stopping = _granian(site, address), threading.Event()
    gate, shut_gate = multiprocessing.Pipe(duplex=False)

    def start() -> None:
        """Beside the page workers, which take about as long to load. The others load last, as nobody waits for them."""
        try:
            text = prepare(stopping)
            if sys.platform == "linux" and address.answers():  # here the workers open the port, and would share it
                raise KeratoError(f"Another server has just taken port {address.port}. Give another --port.")
            shut_gate.close()
            while not address.answers():
                if stopping.wait(0.02):
                    return
            tasks.extend(threads.submit(_keep_working, site, queue, stopping) for queue in QUEUES)
            on_ready(text)
        except BaseException:
            server.signal_handler_interrupt()
            raise

    with ThreadPoolExecutor(1 + len(QUEUES)) as threads:
        tasks = [threads.submit(start)]
        with starting_children(), suppress(SystemExit):  # Granian's answer to a worker that ended before it
            try:
                server.serve(target_loader=partial(load_pages, site, gate), wrap_loader=False)
            finally:
                stopping.set()
                # Jobs are made to survive a kill, so there is nothing to wait for.
                while not all(task.done() for task in tasks):
                    for worker in multiprocessing.active_children():
                        kill_tree(worker.pid)
                    time.sleep(0.02)
    tasks[0].result()
    if not server.interrupt_signal:
        raise KeratoError("The server stopped, because its page workers kept failing. Their messages are above.")


def _granian(site: Site, address: Address) -> Any:
    # Granian's threads get 2 MB of stack otherwise, which OpenBLAS overflows when it runs on several cores.
    os.environ["RUST_MIN_STACK"] = str(16 * 2**20)
    from granian import Granian
    from granian.constants import Interfaces, SSLProtocols
    from granian.log import LogLevels

    alone = site.demo or sys.platform == "win32"  # one visitor; Granian's limit
    server: Any = Granian(
        "kerato",
        address=address.host,
        port=address.port,
        interface=Interfaces.WSGI,
        workers=1 if alone else min(os.cpu_count() or 1, _MOST_PAGE_WORKERS),
        blocking_threads=_THREADS,
        websockets=False,
        log_level=LogLevels.error,
        ssl_cert=address.cert,
        ssl_key=address.key,
        ssl_protocol_min=SSLProtocols.tls12,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
    )
    server.main_loop_interrupt = _WakefulEvent()
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        server.signal_handler_reload = server.signal_handler_interrupt  # or it outlives its terminal, unseen
    return server


class _WakefulEvent(threading.Event):
    """Granian waits without a time limit, and so would miss Ctrl-C on Windows, or when another thread gets it."""

    def wait(self, timeout: float | None = None) -> bool:
        while not super().wait(0.2):
            pass
        return True


def _keep_working(site: Site, queue: str, stopping: threading.Event) -> None:
    while not stopping.is_set():
        worker = multiprocessing.get_context("spawn").Process(target=run_jobs, args=(site, queue))
        with starting_children():
            worker.start()
        worker.join()
        stopping.wait(_RESTART_SECONDS)
