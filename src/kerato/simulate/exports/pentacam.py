"""The ELE, CUR and PAC files of Pentacam software 1.16."""

import numpy as np

from kerato.domain.catalogue.units import FRONT_D_MM
from kerato.domain.scan import SIMULATED_MARK, ScanFile, SquareGrid
from kerato.geometry.curvature import axial
from kerato.geometry.keratometry import k_readings, kmax
from kerato.simulate.exports.sitting import Sitting, View
from kerato.simulate.shape import CorneaShape

GRID = SquareGrid.centred(7, 0.1)


def pentacam_files(shape: CorneaShape, sitting: Sitting, eyelid_mm: float | None) -> list[ScanFile]:
    view, cornea = View(GRID, eyelid_mm), shape.exact

    def block(title: str, values: np.ndarray, form: str) -> list[str]:
        rows = [f"{y:.3f};{row};" for y, row in zip(GRID.y_mm, view.rows(values, form, ""), strict=True)]
        return [f"{title};{''.join(f'{x:.3f};' for x in GRID.x_mm)}", *reversed(rows)]

    blocks: dict[str, list[str]] = {"ELE": [], "CUR": [], "PAC": block("", cornea.across(view.x, view.y)[0], "%.0f")}
    for side in ("front", "back"):
        surface = cornea.surface(side)
        heights_mm = surface.bridged(view.x, view.y)
        blocks["ELE"] += block(side.upper(), 1000 * (heights_mm - heights_mm.min()), "%.0f")
        blocks["CUR"] += block(side.upper(), 1 / axial(surface, view.x, view.y), "%.2f")
    trailer = _trailer(shape, sitting)
    return [
        ScanFile(f"{sitting.stem}_{kind}.CSV", "\r\n".join([*lines, *trailer]).encode("cp1252", "replace"))
        for kind, lines in blocks.items()
    ]


def _trailer(shape: CorneaShape, sitting: Sitting) -> list[str]:
    cornea, who = shape.exact, sitting.identity
    flat_d, steep_d, flat_deg, _, _ = k_readings(cornea, "front", 3)
    horizontal_d, vertical_d = (steep_d, flat_d) if 45 < flat_deg < 135 else (flat_d, steep_d)
    kmax_d, kmax_x, kmax_y = kmax(cornea)
    thinnest = cornea.shortest_segment
    sections: dict[str, dict[str, object]] = {
        "SYSTEM": {
            "Name": "Pentacam",
            "Version": "1.16r96",
            "Matrixsize X": len(GRID.x_mm),
            "Matrixsize Y": len(GRID.y_mm),
            "Matrix-Res. X/Y": 100,
        },
        "PATIENT": {
            "LastName": who.last_name,
            "FirstName": who.first_name,
            "Eye": sitting.eye,
            "DateOfBirth": who.birth_date and f"{who.birth_date:%d-%m-%Y}",
            "Sex": sitting.sex.name.title() if sitting.sex else "...",
            "PatientID": sitting.patient,
        },
        "EXAMINATION": {
            "Date": f"{sitting.date:%d-%m-%Y}",
            "Time": f"{sitting.time:%H:%M}",
            "Comments": SIMULATED_MARK,
        },
        "GENERAL DATA": {
            "Cornea Front Rh": f"{FRONT_D_MM / horizontal_d:.2f}",
            "Cornea Front Rv": f"{FRONT_D_MM / vertical_d:.2f}",
            "Cornea Front Axis": f"{flat_deg:.1f}",
            "Cornea Front Astig": f"{steep_d - flat_d:.1f}",
            "Pachy Apex": f"{cornea.axis.length_um:.0f}",
            "Pachy Min": f"{thinnest.length_um:.0f}",
            "Pachy Min X": f"{thinnest.front[0]:z.2f}",
            "Pachy Min Y": f"{thinnest.front[1]:z.2f}",
            "QS Status": "3D Model Deviation !" if sitting.flagged else "OK",
            "QS Error": int(sitting.flagged),
            "K Max (Front)": f"{kmax_d:.2f}",
            "K Max X (Front)": f"{kmax_x:z.2f}",
            "K Max Y (Front)": f"{kmax_y:z.2f}",
        },
        "PUPIL": {"Pupil Dia": "3.00", "XPupil": 0, "YPupil": 0},
    }
    lines = []
    for title, entries in sections.items():
        lines += [f"[{title}];;", *(f"{key};{'' if value is None else value};" for key, value in entries.items()), ""]
    return lines
