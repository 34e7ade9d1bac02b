"""CSO Phoenix exports, in the Sirius and MS-39 layouts. Known from other parsers and a paper, not from real files."""

import re
from itertools import pairwise

import numpy as np

from kerato.domain.device import MS39, PHOENIX, SIRIUS, Device
from kerato.domain.errors import Note
from kerato.domain.eye import parse_sex
from kerato.domain.scan import Identity, PolarGrid, Scan
from kerato.domain.words import compact
from kerato.geometry import rebuild
from kerato.readers.scans.export import Export, number
from kerato.readers.scans.particulars import Particulars, stated_k

MISSING = -1000
SIRIUS_TITLES = (
    "CornealThickness",
    "ElevationAnterior",
    "ElevationPosterior",
    "RefractiveEquivalentPower",
    "RefractiveFrontalPowerAnterior",
    "RefractiveFrontalPowerPosterior",
    "SagittalAnterior",
    "SagittalPosterior",
    "TangentialAnterior",
    "TangentialPosterior",
)

_STANDARD = PolarGrid()
_KNOWN = tuple(map(compact, SIRIUS_TITLES))
_THICKNESS, _FRONT, _BACK = _KNOWN[:3]
_EPITHELIUM = ("epitelialthickness", "epithelialthickness")
_LAYERS = (*_EPITHELIUM, "stromalthickness", "elevationstromal")
_UNIT = re.compile(r"[\[(].*")
# Diameter in mm, and the RMS mismatch allowed there. On real Pentacam eyes the two thicknesses differ by about 1 µm
# at the centre and by up to 6 µm over 6 mm; heights read in the wrong frame give 30 µm or more.
_THICKNESS_LIMITS_UM = ((2, 5), (6, 12))
_STRAY_RING_UM = 1.5  # simulated cones, ring segments and ablations stay under 0.7 µm
_CHECKED_RINGS = 23  # those that the fit uses
_MOST_STRAY_RINGS = 2


def is_phoenix(export: Export) -> bool:
    """A row of 256 numbers under a known title, the list of radii, or the MS-39 header."""
    wide = next((at for at, row in enumerate(export.rows[:200]) if _is_map_row(export, row)), None)
    above = export.rows[: wide or 0]
    titles = {_title(export.first_cell(row)) for row in above if export.width(row) < 3}
    return not titles.isdisjoint((*_KNOWN, "exameye")) or any(_radii_mm(export, row) for row in above)


def read_phoenix(export: Export, date_order: str | None) -> Scan:
    texts = set(export.worded(export.rows))
    worded = [at for at, row in enumerate(export.rows) if row in texts or export.width(row) < _STANDARD.meridians]
    blocks = [export.rows[start:end] for start, end in pairwise([*worded, len(export.rows)]) if end - start > 1]
    header = [row for row in export.rows if row < blocks[0][0]]
    maps = _Maps(export, blocks, header)
    details = Particulars(export, header)
    shown = details.date_order("Exam_Scan_Date", "Patient_Date_of_Birth")
    order = shown or ("dmy" if export.simulated else date_order)

    epithelium = next((maps.values(title) for title in _EPITHELIUM if title in maps.blocks), None)
    if epithelium is not None:
        epithelium[epithelium <= 0] = np.nan  # an artefact at the rim
    device = _device(maps, details)
    if device == MS39 and epithelium is None:
        details.notes.append(Note("no_epithelium", "The file has the MS-39's layout, but no epithelial map."))
    radii = details.number("SimKKf"), details.number("SimKKs")
    names = details.text("Patient_Last_Name"), details.text("Patient_First_Name")
    identity = Identity(*names, details.birth_date("Patient_Date_of_Birth", order))
    scan = Scan(
        source=export.name,
        nameless_source=export.nameless(identity, details.text("Patient_ID")),
        device=device,
        eye=details.eye("Exam_Eye"),
        grid=maps.grid,
        front_mm=_without_stray_rings(maps.heights_mm(_FRONT), "front", details.notes),
        back_mm=_without_stray_rings(maps.heights_mm(_BACK), "back", details.notes),
        epithelium_um=epithelium,
        stated=details.possible(stated_k(radii, details.number("SimKAxf"))),
        patient=details.text("Patient_ID"),
        identity=identity,
        sex=details.parsed("Patient_Gender", parse_sex),
        date=details.date("Exam_Scan_Date", order),
        time=details.time("Exam_Scan_Time"),
        date_order=shown,
        simulated=export.simulated,
        files=(export.name,),
        notes=tuple(details.notes),
    )
    _check_thickness(export, scan, maps.values(_THICKNESS))
    return scan


class _Maps:
    def __init__(self, export: Export, blocks: list[list[int]], header: list[int]) -> None:
        self.export = export
        for title, *rows in blocks:
            if len(rows) != _STANDARD.rings:
                problem = f"the file is cut short or damaged: this map has {len(rows)} whole rows, not 31"
                raise export.refusal(problem, title)
        if number(export.first_cell(export.rows[-1])) is not None and export.rows[-1] != blocks[-1][-1]:
            raise export.refusal("the file is cut short in the middle of a row", export.rows[-1])

        titles = [_title(export.first_cell(rows[0])) for rows in blocks]
        radii_mm = next(filter(None, (_radii_mm(export, row) for row in header)), None)
        in_order = all(title == known or title not in _KNOWN for title, known in zip(titles, _KNOWN, strict=False))
        self.in_sirius_layout = len(titles) == len(_KNOWN) and in_order
        if radii_mm and self.in_sirius_layout:
            titles = list(_KNOWN)  # only the order of the Sirius maps is known for certain, not their titles
        for name in SIRIUS_TITLES[:3]:
            if (count := titles.count(compact(name))) != 1:
                raise export.refusal(f"the file holds {count or 'no'} {name} maps, and one is needed")
        self.blocks = {title: rows[1:] for title, rows in zip(titles, blocks, strict=True)}
        self.grid = PolarGrid(step_mm=radii_mm[1]) if radii_mm else _STANDARD

    def values(self, title: str) -> np.ndarray:
        values = self.export.numbers(self.blocks[title], self.grid.meridians)
        # A spreadsheet's thousands mark turns -1000 into -1,000, which reads as -1.
        return np.where((values == MISSING) | (values == -1), np.nan, values)

    def heights_mm(self, title: str) -> np.ndarray:
        """Turned, if need be, so that they grow outwards."""
        heights = self.values(title)
        return -heights if np.nansum(np.sign(np.diff(heights, axis=0))) < 0 else heights


def _device(maps: _Maps, details: Particulars) -> Device:
    """No export names it. Only the MS-39 sees the cornea's layers; a header is the software's, which runs both."""
    layers = (row for title in _LAYERS for row in maps.blocks.get(title, ()))
    if any((number(maps.export.first_cell(row)) or 0) > 0 for row in layers):
        return MS39
    return SIRIUS if maps.in_sirius_layout and "Exam_Eye" not in details else PHOENIX


def _without_stray_rings(heights_mm: np.ndarray, side: str, notes: list[Note]) -> np.ndarray:
    """A whole ring out of step is too large a share of the map for the fit to reject, and would ripple curvature."""
    for _ in range(_MOST_STRAY_RINGS):
        across = np.vstack([np.roll(heights_mm[2:0:-1], heights_mm.shape[1] // 2, axis=1), heights_mm])
        steps_um = 1000 * np.diff(across, 4, axis=0)[:_CHECKED_RINGS] / 6  # off the cubic through four neighbours
        # The median, with an unmeasured cell as no step: only what half of a ring shows counts.
        steps_um = abs(np.median(np.nan_to_num(steps_um), axis=1))
        if steps_um[ring := int(steps_um.argmax())] < _STRAY_RING_UM:
            break
        heights_mm[ring] = np.nan
        text = f"Ring {ring} of the {side} elevation lay {steps_um[ring]:.1f} µm off its neighbours, and was left out."
        notes.append(Note("stray_ring", text))
    return heights_mm


def _check_thickness(export: Export, scan: Scan, stated_um: np.ndarray) -> None:
    """The only evidence that this file's heights mean what we take them to mean."""
    cornea = rebuild(scan)
    if cornea.back is None:
        if cornea.no_back.code == "coverage":
            return
        raise export.refusal(cornea.no_back.text)
    x, y, stated_um, areas = (values[:, ::4] for values in (*scan.grid.positions(), stated_um, scan.grid.cell_areas()))
    for diameter_mm, limit_um in _THICKNESS_LIMITS_UM:
        zone = np.hypot(x, y) <= diameter_mm / 2 + 1e-9
        misses_um = cornea.thickness_um(x[zone], y[zone]) - stated_um[zone]
        known = np.isfinite(misses_um)
        if not known.any():
            raise export.refusal("the CornealThickness map is empty at the centre, so the heights cannot be checked")
        if (rms_um := np.sqrt(np.average(misses_um[known] ** 2, weights=areas[zone][known]))) > limit_um:
            raise export.refusal(
                f"the thickness rebuilt from the elevation maps differs from the file's CornealThickness map by "
                f"{rms_um:.0f} µm (RMS) over the central {diameter_mm} mm, where {limit_um} µm is allowed",
                remedy="The file is damaged, or its layout is one that Kerato does not know.",
            )


def _title(cell: str) -> str:
    return compact(_UNIT.sub("", cell))


def _is_map_row(export: Export, row: int) -> bool:
    return number(export.first_cell(row)) is not None and export.width(row) >= _STANDARD.meridians


def _radii_mm(export: Export, row: int) -> list[float] | None:
    """The Sirius lists its 31 ring radii above the maps."""
    cells = export.cells(row)
    radii = [value for cell in cells[-_STANDARD.rings :] if (value := number(cell)) is not None]
    if len(radii) == _STANDARD.rings >= len(cells) - 1 and 0.1 <= radii[1] <= 0.25:
        return radii if np.allclose(radii, np.arange(len(radii)) * radii[1], atol=1e-3) else None
    return None
