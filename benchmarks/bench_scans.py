"""Reading and analysing scans. The peer is pandas, which only reads the files."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import kerato
from benchmarks.timing import Timing, best_seconds, peak_mb, time_command
from kerato.geometry import corneal_maps, solid_mesh
from kerato.readers.scans import find_exams

_WIDEST = 260  # pandas must be told how wide the rows get


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        with threadpool_limits(1):
            for device in ("pentacam", "sirius", "ms39"):
                yield _one_scan(root / device, device, seed)
            first = Path(find_exams([root / "pentacam"]).exams[0].source)
            cornea = kerato.analyze(first)[0].cornea
            yield Timing("All maps", "Python", "1 scan", best_seconds(lambda: corneal_maps(cornea)))
            yield Timing("Mesh", "Python", "1 scan", best_seconds(lambda: solid_mesh(cornea)))
        yield time_command("analyze", "1 scan", "analyze", first, "--json")
        for scans in (1000, 10_000):
            folder = many_scans(root / "pentacam", root / str(scans), scans)
            yield time_command("analyze", f"{scans:,} scans", "analyze", folder, "--json")
        for patients in (5, 50):
            arguments = ("--out", root / f"simulated-{patients}", "--patients", patients, "--seed", seed)
            yield time_command("simulate scans", f"{2 * patients} scans", "simulate", "scans", *arguments)


def many_scans(source: Path, folder: Path, scans: int) -> Path:
    """Hard links to a few exams, so that a large batch takes no disk."""
    exams = find_exams([source]).exams
    folder.mkdir()
    for number in range(scans):
        for file in map(Path, exams[number % len(exams)].files):
            os.link(file, folder / f"{number:05d}_{file.name}")
    return folder


def _one_scan(folder: Path, device: str, seed: int) -> Timing:
    path = kerato.simulate_scans(folder, device=device, patients=5, seed=seed, jobs=1)[0]
    files = find_exams([path]).exams[0].files
    layout = {"header": None, "on_bad_lines": "skip"} if device == "pentacam" else {"names": range(_WIDEST)}

    def analyze() -> None:
        kerato.analyze(path, eye="OD")

    def read() -> None:
        for file in files:
            pd.read_csv(file, sep=";", encoding="cp1252", **layout)

    seconds, peer_seconds = best_seconds(analyze, 9), best_seconds(read, 9)
    task = f"Read and analyse, {device}"
    return Timing(task, "Python", "1 scan", seconds, "pandas.read_csv (reading only)", peer_seconds, peak_mb(analyze))
