"""CSO Phoenix exports, in the Sirius and MS-39 layouts."""

import numpy as np

from kerato.domain.scan import SIMULATED_MARK, PolarGrid, ScanFile
from kerato.geometry import Surface
from kerato.geometry.aberrations import CORNEAL_INDEX
from kerato.geometry.curvature import axial, gaussian, tangential
from kerato.readers.scans.phoenix import MISSING, SIRIUS_TITLES
from kerato.simulate.exports.sitting import Sitting, View
from kerato.simulate.shape import CorneaShape

_GRID = PolarGrid()
_AQUEOUS_INDEX = 1.336
_LENS_DEPTH_MM = 3.7


def sirius_files(shape: CorneaShape, sitting: Sitting, eyelid_mm: float | None) -> list[ScanFile]:
    """The layout has no room for a patient, date or eye. The mark goes after its last line."""
    view = View(_GRID, eyelid_mm)
    maps = {title.split()[0]: values for title, values in _maps(shape, view).items()}
    lines = ["Radii", ";".join(f"{ring * _GRID.step_mm:.1f}" for ring in range(_GRID.rings))]
    return _file(
        sitting, lines + _blocks(view, {title: maps[title] for title in SIRIUS_TITLES}) + [f"# {SIMULATED_MARK}"]
    )


def ms39_files(shape: CorneaShape, sitting: Sitting, eyelid_mm: float | None) -> list[ScanFile]:
    view, who = View(_GRID, eyelid_mm), sitting.identity
    header = {
        "Patient_ID": sitting.patient,
        "Patient_Last_Name": who.last_name,
        "Patient_First_Name": who.first_name,
        "Patient_Date_of_Birth": who.birth_date and f"{who.birth_date:%d/%m/%Y}",
        "Patient_Gender": sitting.sex and sitting.sex.upper(),
        "Exam_Eye": sitting.eye,
        "Exam_Scan_Date": f"{sitting.date:%d/%m/%Y}",
        "Exam_Scan_Time": f"{sitting.time:%H:%M}",
        "PupilCX": "0.0",
        "PupilCY": "0.0",
    }
    lines = [f"# {SIMULATED_MARK}", *(f"{key};{value or ''}" for key, value in header.items()), "#"]
    return _file(sitting, lines + _blocks(view, _maps(shape, view)))


def _file(sitting: Sitting, lines: list[str]) -> list[ScanFile]:
    return [ScanFile(f"{sitting.stem}.csv", "\r\n".join([*lines, ""]).encode())]


def _blocks(view: View, maps: dict[str, np.ndarray]) -> list[str]:
    return [line for title, values in maps.items() for line in (title, *view.rows(values, "%.7g", str(MISSING)))]


def _maps(shape: CorneaShape, view: View) -> dict[str, np.ndarray]:
    """In the MS-39's order."""
    x, y, front, back = view.x, view.y, shape.exact.front, shape.exact.surface("back")
    curvatures = {
        f"{kind}{side} [mm]": 1 / curvature(surface, x, y)
        for side, surface in (("Anterior", front), ("Posterior", back))
        for kind, curvature in (("Sagittal", axial), ("Tangential", tangential), ("Gaussian", gaussian))
    }
    front_d = _refractive_power_d(front, view, 1.0, CORNEAL_INDEX)
    back_d = _refractive_power_d(back, view, CORNEAL_INDEX, _AQUEOUS_INDEX)
    thickness_um, epithelium_um = shape.exact.across(x, y)[0], shape.epithelium_um(x, y)
    front_mm, z_x, z_y = front.slopes(x, y)
    return {
        **curvatures,
        "RefractiveFrontalPowerAnterior [D]": front_d,
        "RefractiveFrontalPowerPosterior [D]": back_d,
        "RefractiveEquivalentPower [D]": front_d + back_d - thickness_um / 1e6 / CORNEAL_INDEX * front_d * back_d,
        "ElevationAnterior [mm]": front_mm,
        "ElevationPosterior [mm]": back.bridged(x, y),
        "ElevationStromal [mm]": front_mm + epithelium_um / 1000 * np.sqrt(1 + z_x**2 + z_y**2),
        "CornealThickness [um]": thickness_um,
        "StromalThickness [um]": thickness_um - epithelium_um,
        "EpitelialThickness [um]": epithelium_um,
        "AnteriorChamberDepth [mm]": _LENS_DEPTH_MM - back.bridged(x, y),
    }


def _refractive_power_d(surface: Surface, view: View, before: float, after: float) -> np.ndarray:
    """By Snell's law, for a ray that arrives parallel to the axis."""
    radius_mm = np.maximum(np.hypot(view.x, view.y), 1e-4)
    sine = np.clip(radius_mm * axial(surface, view.x, view.y), -0.95, 0.95)
    return 1000 * after * np.tan(np.arcsin(sine) - np.arcsin(sine * before / after)) / radius_mm
