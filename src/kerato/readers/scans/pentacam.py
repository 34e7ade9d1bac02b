"""Oculus Pentacam map files (ELE, CUR and PAC), as software 1.16 and 1.21 write them."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kerato.domain.device import PENTACAM
from kerato.domain.errors import Note
from kerato.domain.eye import parse_sex
from kerato.domain.scan import Identity, Scan, SquareGrid
from kerato.domain.words import compact
from kerato.readers.scans.export import Export, number
from kerato.readers.scans.particulars import Particulars, k_readings

_STEPS_MM = (0.04, 0.26)  # coarser cells cannot carry the fit
_MOST_CELLS = 401
_LARGEST_RADIUS_MM = 50  # a FRONT block with larger values holds heights in µm
_NAME = re.compile(r"_(O[DS])_(\d\d)(\d\d)(\d{4})_\d{4,6}_(ELE|CUR|PAC)\b", re.IGNORECASE)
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
        title, *cells = export.cells(row)
        axis = [value for cell in cells if (value := number(cell)) is not None]
        if compact(title) in _TITLES and len(axis) > max(10, 0.9 * len(cells)) and axis[0] < 0 and axis == sorted(axis):
            return True
    return False


class _MapFile:
    def __init__(self, export: Export) -> None:
        self.export = export
        firsts = [export.first_cell(row) for row in export.rows]
        worded = [at for at, cell in enumerate(firsts) if number(cell) is None]
        sections = {firsts[at].upper(): at for at in worded if firsts[at].startswith("[")}
        if not {"[SYSTEM]", "[GENERAL DATA]"} <= sections.keys():
            raise export.refusal("the file is cut short: it ends before the exam's details")
        self.whole = "[PUPIL]" in sections
        self.blocks = {
            compact(firsts[start]): export.rows[start:end]
            for start, end in pairwise(worded)
            if start < sections["[SYSTEM]"] and end - start > 1
        }
        trailer = [at for at in worded if sections["[SYSTEM]"] < at < sections.get("[PUPIL]", len(firsts))]
        self.details = Particulars(export, [export.rows[at] for at in trailer])

    def holds_heights(self) -> bool:
        if "frontmm" in self.blocks:
            return True
        rows = self.blocks.get("front", [])[1:]
        return any((self.export.numbers([row], _MOST_CELLS) > _LARGEST_RADIUS_MM).sum() > 4 for row in rows[::10])

    def heights_mm(self, title: str) -> tuple[SquareGrid, np.ndarray] | None:
        """From the unrounded block where there is one."""
        rows, per_mm = (self.blocks[f"{title}mm"], 1) if f"{title}mm" in self.blocks else (self.blocks.get(title), 1000)
        if rows is None:
            return None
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
            if not (axis.size > 10 and np.ptp(steps) < 0.002 and _STEPS_MM[0] < steps[0] < _STEPS_MM[1]):
                raise self.export.refusal(
                    f"the map's {name} values do not run in even steps of 0.05 to 0.25 mm", rows[0]
                )
        heights = table[:, 1:]
        if (
            per_mm > 1
            and (heights % 1 > 0).any()
            and not (heights >= 1000).any()
            and (heights[heights > 10] % 1 == 0).all()
        ):
            problem = "the heights are neither whole µm nor mm: a spreadsheet may have added thousands marks"
            raise self.export.refusal(problem, rows[0])
        return SquareGrid(tuple(x.tolist()), tuple(table[:, 0].tolist())), heights / per_mm


def read_pentacam(exports: Sequence[Export], date_order: str | None) -> Scan:
    """Everything comes from the ELE file. Its siblings are only checked to be whole and of the same exam."""
    files = [_MapFile(export) for export in exports]
    main = next((file for file in files if file.holds_heights()), None)
    if main is None or (front := main.heights_mm("front")) is None:
        problem = "this Pentacam file holds no heights"
        raise exports[0].refusal(problem, remedy="Export the elevation (ELE) file too, into the same folder.")
    for sibling in files:
        _check_same_exam(main, sibling)

    details, (grid, front_mm) = main.details, front
    radii = details.number("Cornea Front Rh"), details.number("Cornea Front Rv")
    stated = details.possible(
        k_readings(radii, details.number("Cornea Front Axis"))
        | {name: details.number(key) for name, key in _STATED.items()}
    )
    eye, named = details.eye("Eye"), _NAME.search(main.export.name)
    if eye and named and named[1].upper() != eye:
        details.notes.append(Note("name_disagrees", f"The file's name says {named[1]}, but its content says {eye}."))
    if not main.whole:
        details.notes.append(Note("ends_early", "The file ends before its pupil section, so details may be missing."))
    shown = details.date_order("Date", "DateOfBirth", "File Date") or _order_in_name(details, named)
    order = shown or ("dmy" if main.export.simulated else date_order)
    error = details.number("QS Error")
    return Scan(
        source=main.export.name,
        device=PENTACAM,
        eye=eye,
        grid=grid,
        front_mm=front_mm,
        back_mm=_back_mm(main, grid, front_mm, stated.get("central_um")),
        stated=stated,
        patient=details.text("PatientID"),
        identity=Identity(
            details.text("LastName"), details.text("FirstName"), details.birth_date("DateOfBirth", order)
        ),
        sex=details.parsed("Sex", parse_sex),
        date=details.date("Date", order),
        time=details.time("Time"),
        date_order=shown,
        flagged=None if error is None else error != 0,
        quality=details.text("QS Status") or "",
        simulated=any(export.simulated for export in exports),
        files=tuple(export.name for export in exports),
        notes=tuple(details.notes),
    )


def _check_same_exam(main: _MapFile, sibling: _MapFile) -> None:
    for key in _SAME_IN_TRIO:
        ours, theirs = (file.details.text(key) or "" for file in (main, sibling))
        if not (compact(ours) == compact(theirs) or number(ours) == number(theirs) is not None):
            raise sibling.export.refusal(
                f"its '{key}' differs from that of {main.export.name}, so they are not one exam",
                remedy="Export the exam again, or keep the ELE file alone.",
            )


def _order_in_name(details: Particulars, named: re.Match[str] | None) -> str | None:
    """The device names its files day first, whatever Windows' date format is."""
    in_name = f"{named[4]}-{named[3]}-{named[2]}" if named else None
    orders = [order for order, date in details.readings("Date").items() if date.isoformat() == in_name]
    return orders[0] if len(orders) == 1 else None


def _back_mm(file: _MapFile, grid: SquareGrid, front_mm: np.ndarray, apex_um: float | None) -> np.ndarray | None:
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
    central = (np.hypot(x, y) < 0.45) & np.isfinite(back_mm - front_mm)
    if apex_um is None or central.sum() < 9:
        text = "The back surface cannot be placed without Pachy Apex and the central heights, and was not used."
        file.details.notes.append(Note("back_not_placed", text))
        return None
    x, y, apart_mm = x[central], y[central], (back_mm - front_mm)[central]
    at_vertex_mm = np.linalg.lstsq(np.column_stack([np.ones_like(x), x, y, x * x + y * y]), apart_mm)[0][0]
    return back_mm - at_vertex_mm + apex_um / 1000
