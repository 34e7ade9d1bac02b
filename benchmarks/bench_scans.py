"""Reading, analysing and simulating scans. The peer is pandas, which only reads the files."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import kerato
from benchmarks.timing import Timing, best_seconds, time_call, time_command
from kerato.domain.eye import Eye
from kerato.geometry import corneal_maps, solid_mesh
from kerato.readers.scans import find_exams
from kerato.simulate.corneas import CorneaShape
from kerato.simulate.exports import Sitting, export_files

_WIDEST = 260  # pandas must be told how wide the rows get
_DEVICES = ("pentacam", "sirius", "ms39")


def run(seed: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        scans = {
            device: kerato.simulate_scans(root / device, device=device, patients=5, seed=seed) for device in _DEVICES
        }
        with threadpool_limits(1):
            for count in (1, 10):
                yield from _in_python(root, scans, count, seed)
        yield from _commands(root, scans["pentacam"][0], seed)


def _in_python(root: Path, scans: dict[str, list[Path]], count: int, seed: int) -> Iterator[Timing]:
    size = f"{count} scan{'s' * (count > 1)}"
    for device, paths in scans.items():
        yield _analysis(f"Read and analyse, {device}", size, paths[:count], device)
    for file in export_files(CorneaShape(cone_um=20, cone_width_mm=0.55), "pentacam", Sitting(Eye.OD)):
        (nipple := root / f"nipple-{count}").mkdir(exist_ok=True)
        (nipple / file.name).write_bytes(file.content)
    cones = [Path(exam.source) for exam in find_exams([_many(nipple, root / f"nipples-{count}", count)]).exams]
    yield _analysis("Read and analyse, nipple cone", size, cones, "pentacam")

    corneas = [scan.cornea for scan in kerato.analyze(scans["pentacam"][:count])]
    for task, work in (("All maps", corneal_maps), ("Mesh", solid_mesh)):
        yield time_call(task, size, lambda work=work: [work(cornea) for cornea in corneas])
    simulate = partial(kerato.simulate_scans, root / "again", patients=count, seed=seed, jobs=1, force=True)
    yield time_call("simulate scans", f"{2 * count} scans", simulate, repeats=1)


def _analysis(task: str, size: str, paths: list[Path], device: str) -> Timing:
    files = [file for exam in find_exams(paths).exams for file in exam.files]
    layout = {"header": None, "on_bad_lines": "skip"} if device == "pentacam" else {"names": range(_WIDEST)}

    def analyze() -> None:
        for path in paths:
            kerato.analyze(path, eye="OD" if device == "sirius" else None)

    def read() -> None:
        for file in files:
            pd.read_csv(file, sep=";", encoding="cp1252", **layout)

    return time_call(task, size, analyze, {"pandas.read_csv (reading only)": best_seconds(read, 7)}, repeats=7)


def _commands(root: Path, first: Path, seed: int) -> Iterator[Timing]:
    yield time_command("analyze, as text", "1 scan", "analyze", first)
    yield time_command("analyze, as text", "10 scans", "analyze", first.parent)
    yield time_command("analyze, with a mesh", "1 scan", "analyze", first, "--mesh", root / "eye.stl")
    for count in (1000, 10_000):
        folder = _many(first.parent, root / str(count), count)
        outputs = ("--json", "--table", root / f"{count}.csv")
        yield time_command("analyze, as JSON and a table", f"{count:,} scans", "analyze", folder, *outputs)
    for count in (100, 1000):
        folder = _many(root / "ms39", root / f"ms39-{count}", count)
        outputs = ("--table", root / f"{count}.xlsx")
        yield time_command("analyze MS-39 scans, as a workbook", f"{count:,} scans", "analyze", folder, *outputs)
    for patients in (5, 50):
        arguments = ("--out", root / f"simulated-{patients}", "--patients", patients, "--seed", seed)
        yield time_command("simulate scans", f"{2 * patients} scans", "simulate", "scans", *arguments)


def _many(source: Path, folder: Path, count: int) -> Path:
    """Hard links to a few exams, so that a large batch takes no disk."""
    folder.mkdir()
    for number, exam in zip(range(count), cycle(find_exams([source]).exams)):
        for file in map(Path, exam.files):
            os.link(file, folder / f"{number:05d}_{file.name}")
    return folder
