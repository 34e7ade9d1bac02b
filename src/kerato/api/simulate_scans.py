"""`kerato simulate scans`."""

from functools import partial
from pathlib import Path

from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError
from kerato.domain.files import check_places, folder_written_whole
from kerato.domain.progress import Progress, no_progress
from kerato.domain.scan import TRUTH_FILE
from kerato.domain.workers import map_in_order
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.exports import check_device
from kerato.simulate.scan_patients import patient_exams

MOST_SCANS = 20_000
MOST_VISITS = 12


def simulate_scans(
    out: str | Path,
    *,
    device: str = "pentacam",
    patients: int = 3,
    visits: int = 1,
    seed: int = 0,
    jobs: int | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write both eyes of each patient into the folder `out`, beside a table of the truth. Returns each scan's file."""
    out, maker = Path(out), parse_device(device)
    check_device(maker)
    if not (patients >= 1 and 1 <= visits <= MOST_VISITS and 2 * patients * visits <= MOST_SCANS):
        raise KeratoError(f"Give 1 or more patients and 1 to {MOST_VISITS} visits, for at most {MOST_SCANS:,} scans.")
    if seed < 0:
        raise KeratoError("The seed must be 0 or more.")
    if out.is_file():
        raise KeratoError(f"{out} is a file. Scans are written into a folder: choose another name.")
    check_places(out, force=force)

    work = partial(patient_exams, maker, visits, seed)
    rows = []
    with folder_written_whole(out, durable=False) as draft:
        for exams in map_in_order(work, range(patients), jobs=jobs, progress=progress, items_per_process=10):
            for exam in exams:
                rows.append(exam.row)
                for file in exam.files:
                    (draft / file.name).write_bytes(file.content)
        (draft / TRUTH_FILE).write_bytes(csv_bytes(rows))
    return [out / row["file"] for row in rows]
