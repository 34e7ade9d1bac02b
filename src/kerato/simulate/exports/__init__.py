"""Synthetic corneas as scans, and as the files that each device exports."""

from kerato.domain.device import MS39, PENTACAM, SIRIUS, Device, device_label
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import Scan, ScanFile
from kerato.simulate.exports.pentacam import GRID, pentacam_files
from kerato.simulate.exports.phoenix import ms39_files, sirius_files
from kerato.simulate.exports.sitting import Sitting, View
from kerato.simulate.shape import CorneaShape

__all__ = ["Sitting", "check_device", "export_files", "simulated_scan"]

_WRITERS = {PENTACAM: pentacam_files, SIRIUS: sirius_files, MS39: ms39_files}


def check_device(device: Device) -> None:
    if device not in _WRITERS:
        raise KeratoError(f"Kerato knows no map format of {device_label(device)}. Give {', '.join(_WRITERS)}.")


def export_files(
    shape: CorneaShape, device: Device, sitting: Sitting, eyelid_mm: float | None = None
) -> list[ScanFile]:
    """Each file says inside that it is simulated. The upper lid hides everything above y = `eyelid_mm`."""
    check_device(device)
    return _WRITERS[device](shape, sitting, eyelid_mm)


def simulated_scan(shape: CorneaShape, eye: Eye, eyelid_mm: float | None = None) -> Scan:
    """Unrounded heights on the Pentacam's grid, without going through a file."""
    view = View(GRID, eyelid_mm)
    front_mm, back_mm = (view.spread(surface(view.x, view.y)) for surface in (shape.front_mm, shape.back_mm))
    return Scan(
        source="simulated", device=PENTACAM, eye=eye, grid=GRID, front_mm=front_mm, back_mm=back_mm, simulated=True
    )
