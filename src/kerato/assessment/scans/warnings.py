"""What a reader of the numbers must know about the scan behind them."""

import math
from collections.abc import Iterable, Iterator, Mapping

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import Note
from kerato.domain.scan import Scan
from kerato.geometry import COMPUTED_NAMES, Cornea
from kerato.geometry.fit import MISFIT_UM
from kerato.geometry.surface import FittedSurface
from kerato.geometry.zones import ZONE_RADIUS_MM

_NOISY_UM = 2.0  # real Pentacam surfaces leave 0.3 µm, which is their rounding
_AGREEMENT = {"kmax_d": 1.0, "thinnest_um": 10.0}  # several times the largest difference seen on real eyes
_RIM_MM = ZONE_RADIUS_MM - 0.05
_LISTED = 4
_TILT = 0.03  # real cones reach 0.02
_D_PER_TILT = 14  # how far a tilted sphere's axial power strays at the rim
_DOUBT = {  # by whether the surface is the front
    True: "Kerato's own Kmax may be off by 1 D or more: check it against the device's map.",
    False: "Check Kerato's own curvatures against the device's map.",
}
_SEVERAL = {"coverage": "The scan's coverage is too small for some measures."}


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


def doubts_kmax(warnings: Iterable[str]) -> bool:
    """By their texts, which are what a clinic's records keep."""
    return any(text.endswith(_DOUBT[True]) for text in warnings)


def _surface_warnings(cornea: Cornea) -> Iterator[Note]:
    for surface in (cornea.front, cornea.back):
        if not isinstance(surface, FittedSurface):
            continue
        subject = surface.coverage.subject
        if (percent := surface.coverage.percent) < 99:
            yield Note("coverage", f"The {subject} covers {int(percent)}% of the central 8 mm.")
        if surface.spikes:
            yield Note("spikes", f"Cells that lay far off the {subject} were left out: {surface.spikes}.")
        if surface.misfit_um > MISFIT_UM or surface.residual_um > _NOISY_UM:
            text = f"The {subject} has ripples or detail too fine for the fit: {surface.residual_um:.2f} µm (RMS)."
            yield Note("rough_surface", f"{text} {_DOUBT[surface is cornea.front]}")
        elif surface.fine_detail:
            text = f"The {subject} has detail at the limit of what its heights resolve, as a narrow cone or a scar has."
            yield Note("fine_detail", f"{text} {_DOUBT[surface is cornea.front]}")
    if (tilt := math.hypot(*cornea.front.at_vertex[1:3])) > _TILT:
        text = f"The map is tilted by {math.degrees(math.atan(tilt)):.1f}° at its centre, as if the eye looked aside."
        yield Note("tilted", f"{text} Kerato's own Kmax and I-S may be {_D_PER_TILT * tilt:.1f} D off.")


def _missing_warnings(missing: Mapping[str, Note]) -> Iterator[Note]:
    """One warning for each kind of reason, since an eyelid denies measures in a dozen zones."""
    kinds: dict[str, list[str]] = {}
    for name in COMPUTED_NAMES:  # the best known first
        if name in missing and missing[name].code != "no_epithelium":  # most devices have none
            kinds.setdefault(missing[name].code, []).append(name)
    for names in kinds.values():
        reasons = {missing[name].text for name in names}
        reason = reasons.pop() if len(reasons) == 1 else _SEVERAL.get(missing[names[0]].code, " ".join(sorted(reasons)))
        more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        labels = "; ".join(MEASURES[name].label for name in names[:_LISTED])
        yield Note("not_computed", f"{reason} Not computed: {labels}{more}.")
