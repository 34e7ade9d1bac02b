"""Exports written from formulas, apart from the simulator, so that the readers meet a second author."""

import numpy as np

from kerato.assessment.scans import ScanFacts, assess
from kerato.domain.device import PENTACAM
from kerato.domain.eye import Eye
from kerato.domain.scan import Scan, ScanFile, SquareGrid
from kerato.geometry import measure, rebuild
from kerato.readers.scans import group_exams, read_exam

GRID = SquareGrid.centred(7, 0.1)


def conic(radius, q=0.0, depth=0.0):
    def height(x, y):
        square = np.minimum(x * x + y * y, 5.5**2)
        return depth + square / (radius + np.sqrt(radius**2 - (1 + q) * square))

    return height


FRONT, BACK = conic(7.8), conic(6.5, depth=0.54)


def sampled(surface, grid, blank=None):
    x, y = grid.positions()
    hidden = (np.hypot(x, y) > 5.3) | (blank(x, y) if blank else False)
    return np.where(hidden, np.nan, surface(x, y))


def scan_of(front=FRONT, back=BACK, grid=GRID, blank=None, **details):
    details = {"source": "formula", "device": PENTACAM, "eye": Eye.OD, **details}
    back_mm = back and sampled(back, grid, blank)
    return Scan(grid=grid, front_mm=sampled(front, grid, blank), back_mm=back_mm, **details)


def measures_of(*surfaces, **options):
    return measure(rebuild(scan_of(*surfaces, **options)), Eye.OD)


def ele_file(front=FRONT, back=BACK, step=0.1, blank=None, newer=False, name="scan.csv", **trailer):
    """`newer` gives the dialect of software 1.21: decimal commas, padded lines and unrounded blocks."""
    grid = SquareGrid.centred(7, step)
    maps = {"FRONT": sampled(front, grid, blank), "BACK": sampled(back, grid, blank)}
    blocks = {title: np.round(1000 * (z - np.nanmin(z))) for title, z in maps.items()}
    if newer:
        blocks |= {"FRONT [mm]": maps["FRONT"], "BACK related to FRONT [mm]": maps["BACK"]}
    lines = []
    for title, z in blocks.items():
        lines.append([title, *grid.x_mm])
        lines += [[y, *(f"{v:.9g}" if v == v else "" for v in row)] for y, row in zip(grid.y_mm, z, strict=True)][::-1]
    apex = round(1000 * float(back(0.0, 0.0) - front(0.0, 0.0)))
    entries = {"Eye": "OD", "Date": "24-12-2018", "Sex": "...", "Pachy Apex": apex, "QS Error": 0, **trailer}
    lines += [["[SYSTEM]"], ["Name", "Pentacam"], ["[GENERAL DATA]"], *map(list, entries.items()), ["[PUPIL]"]]
    if newer:
        width = len(grid.x_mm) + 1
        text = "".join(";".join(map(str, line + [""] * (width - len(line)))) + "\n" for line in lines).replace(".", ",")
    else:
        text = "".join(";".join(map(str, line)) + ";\r\n" for line in lines)
    return ScanFile(name, text.encode("cp1252"))


def read(*files, **options):
    (exam,) = group_exams(files).exams
    return read_exam(exam, **options)


def assessed(*files, **facts):
    return assess(read(*files), ScanFacts(**facts))


def edited(file, change, name=None):
    return ScanFile(name or file.name, change(file.content.decode("cp1252")).encode("cp1252"))


def codes(notes):
    return {note.code for note in notes}
