"""What a reader of the numbers must know about the scan behind them."""

import math
from collections.abc import Iterator, Mapping

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import Note
from kerato.domain.scan import Scan
from kerato.geometry import Cornea
from kerato.geometry.surface import FittedSurface
from kerato.geometry.zones import ZONE_RADIUS_MM

_ROUGH_UM = 2.0  # real Pentacam surfaces leave 0.3 µm, which is their rounding
_AGREEMENT = {"kmax_d": 1.0, "thinnest_um": 10.0}  # several times the largest difference seen on real eyes
_RIM_MM = ZONE_RADIUS_MM - 0.05
_LISTED = 4


def scan_warnings(
    scan: Scan, cornea: Cornea, values: Mapping[str, float], missing: Mapping[str, Note]
) -> Iterator[Note]:
    if scan.simulated:
        yield Note("simulated", "This scan is simulated. It is not a patient's eye.")
    if scan.flagged:
        said = f": '{scan.quality}'" if scan.quality else ""
        yield Note("device_flag", f"The device flagged this scan's quality{said}. Devices often flag cones.")
    yield from scan.notes
    yield from _surface_warnings(cornea)
    for name, limit in _AGREEMENT.items():
        if name in scan.stated and name in values and abs(scan.stated[name] - values[name]) > limit:
            known = MEASURES[name]
            text = f"The device states {known.label} {known.show(scan.stated[name])}"
            yield Note("device_disagrees", f"{text}, but its maps give {known.show(values[name])}.")
    for point, words in (("kmax", "steepest"), ("thinnest", "thinnest")):
        if f"{point}_x_mm" not in scan.stated:
            x, y = (values.get(f"{point}_{axis}_mm", 0) for axis in "xy")
            if math.hypot(x, y) > _RIM_MM:
                yield Note(
                    "at_rim", f"The {words} point is at the rim of the central 8 mm, beyond which none is sought."
                )
    yield from _missing_warnings(missing)


def _surface_warnings(cornea: Cornea) -> Iterator[Note]:
    for surface in (cornea.front, cornea.back):
        if not isinstance(surface, FittedSurface):
            continue
        subject = surface.coverage.subject
        if (percent := surface.coverage.percent) < 99:
            yield Note("coverage", f"The {subject} covers {int(percent)}% of the central 8 mm.")
        if surface.spikes:
            yield Note("spikes", f"Cells that lay far off the {subject} were left out: {surface.spikes}.")
        if surface.residual_um > _ROUGH_UM:
            text = f"The {subject} is more irregular than the fit, by {surface.residual_um:.1f} µm (RMS)."
            yield Note("rough_surface", f"{text} Its computed curvatures may be too low.")


def _missing_warnings(missing: Mapping[str, Note]) -> Iterator[Note]:
    labels: dict[Note, list[str]] = {}
    for name, reason in missing.items():
        if reason.code != "no_epithelium":  # most devices have none
            labels.setdefault(reason, []).append(MEASURES[name].label)
    for reason, denied in labels.items():
        more = f" and {len(denied) - _LISTED} more" if len(denied) > _LISTED else ""
        yield Note("not_computed", f"{reason.text} Not computed: {'; '.join(denied[:_LISTED])}{more}.")
