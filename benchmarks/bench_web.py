"""The web app over loopback, at 100 and at 10,000 patients with ten exams each, and 20 users during a study."""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.timing import Timing, time_command
from kerato.domain.device import PENTACAM
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.scan_patients import patient_exams
from kerato.simulate.visit_cohort import visit_cohort
from tests.web.running import PASSWORD, Answer, Server, Visitor, wait_for

SIZES = (100, 10_000)
REPEATS = 25
USERS, ROUNDS, MOST_SECONDS = 20, 10, 20


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        servers = {}
        for patients in SIZES:
            (folder := Path(scratch, str(patients))).mkdir()
            servers[patients] = server = Server("serve", folder)
            yield _fill(server, patients, seed)
            running.enter_context(server)
        yield from _pages({f"{size:,} patients": server for size, server in servers.items()})
        yield from _api(servers[SIZES[-1]], seed)
        yield from _crowd(servers[SIZES[-1]], seed)
        backup = ["admin", "backup", Path(scratch, "backup.zip"), "--data", servers[SIZES[-1]].data]
        yield time_command("Back up a running clinic", f"{10 * SIZES[-1]:,} exams", *backup)


def _fill(server: Server, patients: int, seed: int) -> Timing:
    visits = visit_cohort(patients, seed, visits=5, repeats=1)
    names = visits["patient"].map(lambda number: f"Name{number[-2:]}")
    (table := server.data.with_name("visits.csv")).write_bytes(csv_bytes(visits.assign(last_name=names)))
    add_user = ["admin", "add-user", "bench", "--role", "administrator", "--password-stdin", "--data", server.data]
    subprocess.run(
        [sys.executable, "-m", "kerato", *add_user], input=PASSWORD.encode(), check=True, capture_output=True
    )
    return time_command("Import a table", f"{len(visits):,} exams", "admin", "import", table, "--data", server.data)


def _signed_in(server: Server) -> Visitor:
    return Visitor(server.url).sign_in("bench", PASSWORD)


def _requests(visitor: Visitor) -> dict[str, Callable[[], Answer]]:
    records = itertools.cycle(dict.fromkeys(re.findall(r"/patients/[0-9a-f-]{36}/", visitor.get("/?show=all").text)))
    return {
        "Worklist page": lambda: visitor.get("/?show=all"),
        "Search for a patient": lambda: visitor.post("/", search="name42 0042"),
        "Patient page": lambda: visitor.get(next(records)),
    }


def _seconds(request: Callable[[], Answer]) -> float:
    start = time.perf_counter()
    answer = request()
    if answer.status != 200 or "/login/" in answer.url:
        raise RuntimeError(f"{answer.url} answered {answer.status}")
    return time.perf_counter() - start


def _pages(servers: dict[str, Server]) -> Iterator[Timing]:
    """The sizes take turns, so that other work on the machine disturbs them alike."""
    requests = {size: _requests(_signed_in(server)) for size, server in servers.items()}
    for task in next(iter(requests.values())):
        rounds = [{size: _seconds(requests[size][task]) for size in servers} for _ in range(REPEATS)]
        for size in servers:
            yield Timing(f"{task}, median", "HTTP", size, statistics.median(each[size] for each in rounds))


def _api(server: Server, seed: int) -> Iterator[Timing]:
    visitor = _signed_in(server)
    account = re.search(r'<option value="([0-9a-f-]{36})"', visitor.get("/administration/tokens/").text)[1]
    issued = visitor.post("/administration/tokens/", name="bench", user=account)
    secret = re.search(r'id="secret">(.*?)<', issued.text)[1]
    bearer, size = {"Authorization": f"Bearer {secret}"}, f"{SIZES[-1]:,} patients"
    trios = [
        [("files", file.name, file.content) for file in exam.files] for exam in patient_exams(PENTACAM, 5, seed, 99_999)
    ]
    times = [_seconds(lambda trio=trio: visitor.post("/api/scans", trio, bearer)) for trio in trios]
    yield Timing("Store and analyse a scan, median", "HTTP", size, statistics.median(times))
    key = json.loads(visitor.post("/api/scans", trios[0], bearer).text)[0]["patient_key"]
    times = [_seconds(lambda: visitor.get(f"/api/patients/{key}/follow-up/OD", bearer)) for _ in range(REPEATS)]
    yield Timing("Read an eye's follow-up, median", "HTTP", size, statistics.median(times))


def _crowd(server: Server, seed: int) -> Iterator[Timing]:
    """Each user asks for pages without a pause. Any error stops the benchmark."""
    with ThreadPoolExecutor(USERS) as pool:
        users = list(pool.map(lambda _: _requests(_signed_in(server)), range(USERS)))
        leader = _signed_in(server)
        table = [("table", "visits.csv", csv_bytes(visit_cohort(300, seed)))]
        settings = {"device": "pentacam", "seed": seed, "learners": "rf", "filters": "boruta"}
        study = leader.post("/studies/new/progression/table/", table, **settings).url
        wait_for(lambda: "% done" in leader.get(study).text)
        deadline = time.monotonic() + MOST_SECONDS

        def browse(requests: dict[str, Callable[[], Answer]]) -> list[float]:
            return [_seconds(request) for request in ROUNDS * [*requests.values()] if time.monotonic() < deadline]

        times = sorted(itertools.chain(*pool.map(browse, users)))
    if "% done" not in leader.get(study).text:
        raise RuntimeError("The study ended before the users did.")
    size = f"{SIZES[-1]:,} patients, {len(times)} requests, no errors"
    for name, share in (("median", 0.5), ("95th centile", 0.95)):
        yield Timing(f"{USERS} users at once during a study, {name}", "HTTP", size, times[int(share * len(times))])
