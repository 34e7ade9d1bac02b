"""The web app over loopback, on SQLite. Times are on the clock; memory is that of all the server's processes."""

import io
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.timing import Timing, resident_peak_mb, time_command
from kerato.domain.device import PENTACAM
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.scan_patients import patient_exams
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort
from kerato.stats.nested.plan import FILTERS, LEARNERS
from tests.web.running import PASSWORD, Answer, Server, Visitor, wait_for

CLINICS = (100, 1_000, 10_000)  # patients, with ten exams each
ZIPPED_SCANS = (100, 1_000)
REPEATED_PATIENTS, STAGED_EYES, FOLLOWED_PATIENTS = (200, 2_000), (178, 1_780), (100, 1_000)
REPEATS = 25
USERS, ROUNDS, MOST_SECONDS = 20, 10, 20
STAGING = {"device": "sirius", "outcome": "grade", "levels": "healthy,early,mild"}
EYE = {"age_years": 36, "cdva_decimal": 0.9, "q_front_8mm": -0.48, "thinnest_deviation_back_mm": 0.9}
Request = Callable[[], Answer]


class Clinic(Server):
    blas_threads = 1  # as the command sets it


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = (Path(scratch, str(count)) for count in itertools.count())
        # A server for each kind of work, since one does not give back the memory that it has used.
        for work in (_tables, _scans, _studies):
            with _clinic(next(folders)) as server:
                yield from work(server, seed)
        with Clinic("demo", _made(next(folders))) as server:
            yield from _scoring(server)
        with ExitStack() as running:
            servers = {}
            for patients in CLINICS:
                servers[f"{patients:,} patients"] = server = _clinic(next(folders))
                (table := server.data.with_name("visits.csv")).write_bytes(_visits(patients, seed))
                size = f"{10 * patients:,} exams"
                yield time_command("Import a table", size, "admin", "import", table, "--data", server.data)
                running.enter_context(server)
                backup = ["admin", "backup", table.with_name("backup.zip"), "--data", server.data]
                yield time_command("Back up a running clinic", size, *backup)
            yield from _pages(servers, seed)
            yield from _crowd(server, seed)


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _clinic(folder: Path) -> Server:
    server = Clinic("serve", _made(folder))
    add_user = ["admin", "add-user", "bench", "--role", "administrator", "--password-stdin", "--data", server.data]
    subprocess.run(
        [sys.executable, "-m", "kerato", *add_user], input=PASSWORD.encode(), check=True, capture_output=True
    )
    return server


def _visits(patients: int, seed: int, prefix: str = "") -> bytes:
    visits = visit_cohort(patients, seed, visits=5, repeats=1)
    return csv_bytes(visits.assign(patient=prefix + visits["patient"], last_name="Name" + visits["patient"].str[-2:]))


def _signed_in(server: Server) -> Visitor:
    return Visitor(server.url).sign_in(server.username or "bench", server.password or PASSWORD)


def _bearer(visitor: Visitor) -> dict[str, str]:
    page = visitor.get("/administration/tokens/").text
    account = re.search(r'<option value="([0-9a-f-]{36})"[^>]*>[^<]*\b(?:bench|demo)\b', page)[1]
    secret = re.search(r'id="secret">(.*?)<', visitor.post("/administration/tokens/", name="bench", user=account).text)
    return {"Authorization": f"Bearer {secret[1]}"}


def _seconds(request: Request) -> float:
    start = time.perf_counter()
    answer = request()
    if answer.status != 200 or "/login/" in answer.url:
        raise RuntimeError(f"{answer.url} answered {answer.status}")
    return time.perf_counter() - start


def _timed(task: str, size: str, server: Server, requests: Iterable[Request]) -> Timing:
    """The median, where there are several."""
    with resident_peak_mb(server.process.pid) as peak:
        return Timing(task, "HTTP", size, statistics.median(map(_seconds, requests)), peak_mb=peak())


def _when_done(visitor: Visitor, started: Answer, expected: str) -> Answer:
    """Follows a job's page, as a browser does."""
    page = wait_for(lambda: "data-refresh" not in (page := visitor.get(started.url)).text and page, 900, step=0.25)
    if expected not in page.text:
        raise RuntimeError(f"The job failed: {re.sub('<[^>]*>', ' ', page.text)}")
    return page


def _import(server: Server, what: str, size: str, name: str, content: bytes) -> Iterator[Timing]:
    visitor, shown = _signed_in(server), []

    def preview() -> Answer:
        shown.append(_when_done(visitor, visitor.post("/import/", [("files", name, content)]), 'name="seen"'))
        return shown[0]

    def confirm() -> Answer:
        seen = re.search(r'name="seen" value="(.*?)"', shown[0].text)[1]
        return _when_done(visitor, visitor.post(shown[0].url + "decide/", decision="confirm", seen=seen), "Imported")

    yield _timed(f"Upload and preview {what}", size, server, [preview])
    yield _timed(f"Confirm and file {what}", size, server, [confirm])


def _tables(server: Server, seed: int) -> Iterator[Timing]:
    for patients in CLINICS[1:]:
        table = _visits(patients, seed, prefix=f"{patients}-")
        yield from _import(server, "a table", f"{10 * patients:,} exams", "visits.csv", table)


def _scans(server: Server, seed: int) -> Iterator[Timing]:
    """The drawings are of scans that the server has not read yet."""
    visitor, patients = _signed_in(server), itertools.count()
    bearer = _bearer(visitor)
    for scans in ZIPPED_SCANS:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            exams = (exam for index in patients for exam in patient_exams(PENTACAM, 2, seed, index))
            for file in (file for exam in itertools.islice(exams, scans) for file in exam.files):
                archive.writestr(file.name, file.content)
        yield from _import(server, "a zip of scans", f"{scans:,} scans", "scans.zip", packed.getvalue())
    for visits in (2, 20):
        records = []
        for index in itertools.islice(patients, 3):
            exams = patient_exams(PENTACAM, visits, seed, index)
            for exam in exams:
                sent = visitor.post("/api/scans", [("files", file.name, file.content) for file in exam.files], bearer)
                records.append(json.loads(sent.text)[0]["patient_key"])
        pages, size = [f"/patients/{key}/" for key in dict.fromkeys(records) if key], f"{len(exams)} scans"
        yield _timed("Patient's PDF", size, server, [partial(visitor.get, page + "record.pdf") for page in pages])
        yield _timed("Patient page with its trends", size, server, [partial(visitor.get, page) for page in 3 * pages])
        parts = [url for page in pages for url in re.findall(r'data-load="(.*?)"', visitor.get(page).text)]
        for task, word in (("An eye's maps and 3D cornea", "/drawings/"), ("An eye's difference maps", "/since/")):
            yield _timed(task, size, server, [partial(visitor.get, url) for url in parts if word in url])


def _start_study(visitor: Visitor, kind: str, table: bytes, **settings: object) -> Answer:
    """A list stands for several ticked boxes. A part without a file name is an ordinary field."""
    ticks = [
        (name, "", tick.encode()) for name in settings if isinstance(settings[name], list) for tick in settings[name]
    ]
    fields = {name: value for name, value in settings.items() if not isinstance(value, list)}
    return visitor.post(f"/studies/new/{kind}/table/", [("table", "table.csv", table), *ticks], **fields)


def _studies(server: Server, seed: int) -> Iterator[Timing]:
    visitor = _signed_in(server)

    def study(task: str, size: str, kind: str, table: bytes, **settings: object) -> Timing:
        start = partial(_start_study, visitor, kind, table, seed=seed, **settings)
        return _timed(task, size, server, [lambda: _when_done(visitor, start(), "Read the report")])

    for patients in REPEATED_PATIENTS:
        table = csv_bytes(visit_cohort(patients, seed, visits=1, repeats=3))
        yield study("Repeatability study", f"{patients:,} patients", "repeatability", table, device="pentacam")
    for patients in STAGED_EYES:
        yield study(
            "Staging study", f"{patients:,} eyes", "staging", csv_bytes(staging_cohort(patients, seed)), **STAGING
        )
    everything = {"learners": list(LEARNERS), "filters": list(FILTERS)}
    for task, chosen, sizes in (
        ("Progression study, glm and t-test", {"learners": "glm", "filters": "ttest"}, FOLLOWED_PATIENTS),
        ("Progression study, every learner and filter", everything, FOLLOWED_PATIENTS[:1]),
    ):
        for patients in sizes:
            table = csv_bytes(visit_cohort(patients, seed))
            yield study(task, f"{patients:,} patients", "progression", table, device="pentacam", **chosen)


def _scoring(server: Server) -> Iterator[Timing]:
    """One eye is all that a request takes, so the larger job is ten at once."""
    visitor = _signed_in(server)
    body = json.dumps({"model": "emklas-demo", "device": "sirius", "sex": "m", "measures": EYE}).encode()
    headers = _bearer(visitor) | {"Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def score() -> Answer:
        with direct.open(urllib.request.Request(f"{server.url}/api/score", body, headers)) as response:
            return Answer(response.status, response.url, response.read().decode())

    calculate = partial(visitor.post, "/calculator/?model=emklas-demo", sex="m", measured_on="sirius", **EYE)
    for task, request, sign in (
        ("Score an eye", score, '"early"'),
        ("Calculator, with its cornea", calculate, "data-figure"),
    ):
        if sign not in request().text:
            raise RuntimeError(f"{task} gave no score.")
        for eyes in (1, 10):
            yield _timed(task, f"{eyes} at once", server, 5 * [partial(_together, request, eyes)])


def _together(request: Request, times: int) -> Answer:
    """The worst of the answers."""
    with ThreadPoolExecutor(times) as pool:
        return max(pool.map(lambda _: request(), range(times)), key=lambda answer: answer.status)


def _requests(visitor: Visitor) -> dict[str, Request]:
    records = itertools.cycle(dict.fromkeys(re.findall(r"/patients/[0-9a-f-]{36}/", visitor.get("/?show=all").text)))
    return {
        "Worklist page": lambda: visitor.get("/?show=all"),
        "Search for a patient": lambda: visitor.post("/", search="name42 0042"),
        "Patient page": lambda: visitor.get(next(records)),
    }


def _pages(servers: dict[str, Server], seed: int) -> Iterator[Timing]:
    exams = patient_exams(PENTACAM, 5, seed, 99_999)
    trios = [[("files", file.name, file.content) for file in exam.files] for exam in exams]
    for size, server in servers.items():
        visitor = _signed_in(server)
        for task, request in _requests(visitor).items():
            yield _timed(task, size, server, REPEATS * [request])
        send = partial(visitor.post, "/api/scans", headers=(bearer := _bearer(visitor)))
        yield _timed("Store and analyse a scan", size, server, [partial(send, trio) for trio in trios])
        address = f"/api/patients/{json.loads(send(trios[0]).text)[0]['patient_key']}/follow-up/OD"
        yield _timed("Read an eye's follow-up", size, server, REPEATS * [partial(visitor.get, address, bearer)])


def _crowd(server: Server, seed: int) -> Iterator[Timing]:
    """Each user asks for pages without a pause. Any error stops the benchmark."""
    with ThreadPoolExecutor(USERS) as pool, resident_peak_mb(server.process.pid) as peak:
        users = list(pool.map(lambda _: _requests(_signed_in(server)), range(USERS)))
        leader = _signed_in(server)
        settings = {"device": "pentacam", "seed": seed, "learners": list(LEARNERS), "filters": list(FILTERS)}
        study = _start_study(leader, "progression", csv_bytes(visit_cohort(300, seed)), **settings).url
        wait_for(lambda: "% done" in leader.get(study).text)
        deadline = time.monotonic() + MOST_SECONDS

        def browse(requests: dict[str, Request]) -> list[float]:
            return [_seconds(request) for request in ROUNDS * [*requests.values()] if time.monotonic() < deadline]

        times = sorted(itertools.chain(*pool.map(browse, users)))
    if "% done" not in leader.get(study).text:
        raise RuntimeError("The study ended before the users did.")
    for name, share in (("median", 0.5), ("95th centile", 0.95)):
        task, size = f"{USERS} users at once during a study, {name}", f"{CLINICS[-1]:,} patients"
        yield Timing(task, "HTTP", size, times[int(share * len(times))], peak_mb=peak())
