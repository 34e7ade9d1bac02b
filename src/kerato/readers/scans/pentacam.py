"""Oculus Pentacam map files (ELE, CUR and PAC), as software 1.16 and 1.21 write them."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from kerato.domain.catalogue import MEASURES
from kerato.domain.device import PENTACAM
from kerato.domain.errors import KeratoError, Note
from kerato.domain.eye import parse_sex
from kerato.domain.scan import Identity, Scan, SquareGrid
from kerato.domain.words import compact
from kerato.readers.dates import date_readings, time_of_day
from kerato.readers.scans.export import Export, number
from kerato.readers.scans.particulars import Particulars, stated_k

_STEPS_MM = (0.04, 0.26)  # coarser cells cannot carry the fit
_FEWEST_CELLS, _MOST_CELLS = 10, 401
_LARGEST_RADIUS_MM = 50  # a FRONT block with larger values holds heights in µm
_NAME = re.compile(r"_(O[DS])_(\d\d)(\d\d)(\d{4})_(\d\d?)(\d\d)(\d\d)?_(?:ELE|CUR|PAC)\b", re.IGNORECASE)
_TITLES = ("", "front", "frontmm")
_STATED = {
    "central_um": "Pachy Apex",
    "thinnest_um": "Pachy Min",
    "thinnest_x_mm": "Pachy Min X",
    "thinnest_y_mm": "Pachy Min Y",
    "kmax_d": "K Max (Front)",
    "kmax_x_mm": "K Max X (Front)",
    "kmax_y_mm": "K Max Y (Front)",
}
_SAME_IN_TRIO = ("Eye", "PatientID", "LastName", "FirstName", "Date", "Time", "Pachy Min", "K Max (Front)")


def is_pentacam(export: Export) -> bool:
    """A map opens with its title and an ascending row of x values."""
    for row in export.rows[:20]:
        if compact(export.first_cell(row)) in _TITLES:
            cells = export.cells(row)[1:31]
            axis = [value for cell in cells if (value := number(cell)) is not None]
            if len(axis) > max(_FEWEST_CELLS, 0.9 * len(cells)) and axis[0] < 0 and axis == sorted(axis):
                return True
    return False


class NoHeights(KeratoError):
    """Only curvature or thickness files were given. Their ELE file may be at hand under another name."""

    exam_key: tuple[object, ...] = ()


class MapFile:
    def __init__(self, export: Export) -> None:
        self.export = export
        titles = {row: title.upper() for row in export.holding("[") if (title := export.first_cell(row))[:1] == "["}
        exams = [row for row, title in titles.items() if title == "[SYSTEM]"]
        # Exports that were joined into one file: nothing of an earlier exam may be taken for the last one's.
        joined = len(exams) > 1 and any(export.width(row) > _FEWEST_CELLS for row in range(*exams[-2:]))
        self._maps_at = bisect_left(export.rows, exams[-2]) if joined else 0
        sections = {title: row for row, title in titles.items() if not joined or row >= exams[-1]}
        pupil = sections.get("[PUPIL]")
        if not sections or (pupil is None and export.ends_in_a_cell()):
            raise export.refusal("the file is cut short: it ends before the exam's details do")
        self._trailer_at = bisect_left(export.rows, min(sections.values()))
        details = export.rows[self._trailer_at + 1 : bisect_left(export.rows, pupil or np.inf)]
        self.details = Particulars(export, export.worded(details))
        if joined:
            text = f"The file holds {len(exams)} exports, and only the last was read. Give each a file of its own."
            self.details.notes.append(Note("several_exams", text))
        if pupil is None and _STATED["kmax_y_mm"] not in self.details:
            text = "The file ends before all of the device's own values and its quality flag. It may be cut short."
            self.details.notes.append(Note("ends_early", text))

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """The rows of each map, by title. Those of a CUR or PAC file are seldom asked for."""
        export, rows = self.export, self.export.rows[self._maps_at : self._trailer_at + 1]
        starts = [bisect_left(export.rows, row) for row in export.worded(rows)]
        return {
            compact(export.first_cell(export.rows[start])): export.rows[start:end]
            for start, end in pairwise(starts)
            if end - start > 1
        }

    @cached_property
    def exam_key(self) -> tuple[object, ...]:
        """Alike in all files of one exam, however each was saved."""
        texts = [self.details.text(key) or "" for key in _SAME_IN_TRIO]
        return tuple(compact(text) if (value := number(text)) is None else value for text in texts)

    def holds_heights(self) -> bool:
        if "frontmm" in self.blocks:
            return True
        rows = self.blocks.get("front", [])[1:]
        sampled = (map(number, self.export.cells(row)) for row in rows[::10])
        return any(sum((value or 0) > _LARGEST_RADIUS_MM for value in values) > 4 for values in sampled)

    def heights_mm(self, title: str) -> tuple[SquareGrid, np.ndarray] | None:
        """From the unrounded block where there is one."""
        if f"{title}mm" in self.blocks:
            return self.block(f"{title}mm")
        if title not in self.blocks:
            return None
        grid, heights_um = self.block(title)
        fractions = heights_um[heights_um > np.floor(heights_um)]
        if fractions.size and fractions.max() <= 10 and not (heights_um >= 1000).any():
            problem = "the heights are neither whole µm nor mm: a spreadsheet may have added thousands marks"
            raise self.export.refusal(problem, self.blocks[title][0])
        return grid, heights_um / 1000

    def block(self, title: str) -> tuple[SquareGrid, np.ndarray]:
        rows = self.blocks[title]
        cells = self.export.cells(rows[0])[1:]
        x = np.array([number(cell) for cell in cells], float)
        for at in np.flatnonzero(np.isnan(x))[:1]:
            raise self.export.refusal("this is not an x position in mm", rows[0], str(at + 2), cells[at])
        if max(x.size, len(rows) - 1) > _MOST_CELLS:
            raise self.export.refusal(f"the map is over {_MOST_CELLS} cells across", rows[0])
        table = self.export.numbers(rows[1:], x.size + 1)
        table = table[::-1] if table[0, 0] > table[-1, 0] else table
        for name, axis in (("x", x), ("y", table[:, 0])):
            steps = np.diff(axis)
            if not (axis.size > _FEWEST_CELLS and np.ptp(steps) < 0.002 and _STEPS_MM[0] < steps[0] < _STEPS_MM[1]):
                raise self.export.refusal(
                    f"the map's {name} values do not run in even steps of 0.05 to 0.25 mm", rows[0]
                )
        return SquareGrid(tuple(x.tolist()), tuple(table[:, 0].tolist())), table[:, 1:]


def read_pentacam(files: Sequence[MapFile], damaged: list[tuple[str, str]], date_order: str | None) -> Scan:
    """The ELE file is enough, so a sibling that is `damaged` (name and refusal) or of another exam costs nothing."""
    main = next((file for file in files if file.holds_heights()), None)
    if main is None or (front := main.heights_mm("front")) is None:
        raise KeratoError(damaged[0][1]) if damaged else _no_heights(files[0])
    names = (*(file.export.name for file in files), *(name for name, _ in damaged))
    damaged = damaged + [(file.export.name, why) for file in files if (why := _other_exam(main, file))]
    if damaged:
        text = "A curvature or thickness file beside this scan is damaged or of another exam. The scan did not need it."
        main.details.notes.append(Note("sibling_unused", text))

    details, (grid, front_mm) = main.details, front
    radii = details.number("Cornea Front Rh"), details.number("Cornea Front Rv")
    stated = details.possible(
        stated_k(radii, details.number("Cornea Front Axis"))
        | {name: details.number(key) for name, key in _STATED.items()}
    )
    eye, named = details.eye("Eye"), _NAME.search(main.export.name)
    if eye and named and named[1].upper() != eye:
        details.notes.append(Note("name_disagrees", f"The file's name says {named[1]}, but its content says {eye}."))
    # The device names its files day first, whatever Windows' date format is.
    named_date = date_readings("-".join(named.group(2, 3, 4))).dmy if named else None
    named_time = time_of_day(":".join(filter(None, named.group(5, 6, 7)))) if named else None
    fitting = [order for order, date in details.readings("Date").items() if date == named_date]
    shown = details.date_order("Date", "DateOfBirth", "File Date") or (fitting[0] if len(fitting) == 1 else None)
    order = shown or ("dmy" if main.export.simulated else date_order)
    error = details.number("QS Error")
    siblings = (file for file in files if file.exam_key == main.exam_key)
    apex_um = stated.get("central_um") or next(filter(None, map(_central_thickness_um, siblings)), None)
    identity = Identity(details.text("LastName"), details.text("FirstName"), details.birth_date("DateOfBirth", order))
    return Scan(
        source=main.export.name,
        nameless_source=main.export.nameless(identity, details.text("PatientID")),
        device=PENTACAM,
        eye=eye,
        grid=grid,
        front_mm=front_mm,
        back_mm=_back_mm(main, grid, front_mm, apex_um),
        stated=stated,
        patient=details.text("PatientID"),
        identity=identity,
        sex=details.parsed("Sex", parse_sex),
        date=details.date("Date", order) if details.text("Date") else named_date,
        time=details.time("Time") if details.text("Time") else named_time,
        date_order=shown,
        flagged=None if error is None else error != 0,
        quality=details.text("QS Status") or "",
        simulated=any(file.export.simulated for file in files),
        files=names,
        damaged=tuple(damaged),
        exam_key=main.exam_key,
        notes=tuple(details.notes),
    )


def _no_heights(file: MapFile) -> NoHeights:
    remedy = "Export the elevation (ELE) file too, into the same folder."
    refusal = NoHeights(str(file.export.refusal("this Pentacam file holds no heights", remedy=remedy)))
    refusal.exam_key = file.exam_key if file.details.text("Date") else ()  # the eye alone names no exam
    return refusal


def _other_exam(main: MapFile, sibling: MapFile) -> str | None:
    for key, ours, theirs in zip(_SAME_IN_TRIO, main.exam_key, sibling.exam_key, strict=True):
        if ours != theirs:
            problem = f"its '{key}' differs from that of the exam's ELE file, so it is cut short or of another exam"
            return str(sibling.export.refusal(problem))
    return None


def _central_thickness_um(file: MapFile) -> float | None:
    """The centre cell of a PAC file, whose one map has no title, equals Pachy Apex."""
    if "" not in file.blocks:
        return None
    grid, thickness_um = file.block("")
    centre_um = thickness_um[np.hypot(*grid.positions()) < 0.01]
    known = MEASURES["central_um"]
    return float(centre_um[0]) if centre_um.size and known.low <= centre_um[0] <= known.high else None


def _back_mm(file: MapFile, grid: SquareGrid, front_mm: np.ndarray, apex_um: float | None) -> np.ndarray | None:
    related = file.heights_mm("backrelatedtofront")
    if (block := related or file.heights_mm("back")) is None:
        return None
    back_grid, back_mm = block
    if back_grid != grid:
        raise file.export.refusal("the front and back maps have different rows or columns")
    if related:
        return back_mm
    # Each surface is zeroed on its own highest point. The cells around the vertex average the rounding away.
    x, y = grid.positions()
    central = (x * x + y * y < 0.45**2) & np.isfinite(back_mm - front_mm)
    if apex_um is None or central.sum() < 9:
        text = "The back surface cannot be placed without the central heights and Pachy Apex or a PAC file."
        file.details.notes.append(Note("back_not_placed", text))
        return None
    x, y, apart_mm = x[central], y[central], (back_mm - front_mm)[central]
    at_vertex_mm = np.linalg.lstsq(np.column_stack([np.ones_like(x), x, y, x * x + y * y]), apart_mm)[0][0]
    return back_mm - at_vertex_mm + apex_um / 1000
