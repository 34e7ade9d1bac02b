"""How long a user waits before anything happens: help, a server's first page, and backing up and restoring."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import Timing, best_seconds, resident_peak_mb, time_command
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.visit_cohort import visit_cohort
from tests.web.running import Server, Visitor

SIZES = (1_000, 10_000)
REPEATS = 10


def run(seed: int) -> Iterator[Timing]:
    yield _help()
    with tempfile.TemporaryDirectory() as scratch:
        for command in ("demo", "serve"):
            (folder := Path(scratch, command)).mkdir()
            yield _first_page(command, folder, "first start")
            yield _first_page(command, folder, "later start")
        for patients in SIZES:
            (folder := Path(scratch, str(patients))).mkdir()
            yield from _filled_clinic(folder, patients, seed)


def _help() -> Timing:
    bare = best_seconds(lambda: subprocess.run([sys.executable, "-c", "pass"], check=True), REPEATS, time.perf_counter)
    tries = [time_command("kerato --help", "", "--help") for _ in range(REPEATS)]
    return replace(min(tries, key=lambda each: each.seconds), peer="python -c pass", peer_seconds=bare)


def _first_page(command: str, folder: Path, size: str) -> Timing:
    server = Server(command, folder)
    server.blas_threads = 1
    start = time.perf_counter()
    with server, resident_peak_mb(server.process.pid) as peak:
        if "Sign in" not in Visitor(server.url).get("/").text:
            raise RuntimeError(f"kerato {command} showed no sign-in page.")
        seconds = time.perf_counter() - start
        time.sleep(3)  # until the background workers have loaded too
    return Timing(f"kerato {command}, to the first page", "command line", size, seconds, peak_mb=peak())


def _filled_clinic(folder: Path, patients: int, seed: int) -> Iterator[Timing]:
    visits, data, backup = visit_cohort(patients, seed, visits=5, repeats=1), folder / "data", folder / "backup.zip"
    (table := folder / "visits.csv").write_bytes(csv_bytes(visits))
    size = f"{len(visits):,} exams"
    time_command("Import", size, "admin", "import", table, "--data", data)
    yield _first_page("serve", folder, size)
    yield time_command("Back up", size, "admin", "backup", backup, "--data", data)
    yield time_command("Restore", size, "admin", "restore", backup, "--data", folder / "restored")
