"""Every measure that Kerato works out from a cornea, by catalogue name."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import numpy as np

from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.shape import CYLINDER_RADII_MM, SECTORS, SIDES, cylinder_name, ring_names
from kerato.domain.errors import Note
from kerato.domain.eye import Eye
from kerato.geometry import best_fit, epithelium, keratometry
from kerato.geometry.aberrations import aberrations
from kerato.geometry.cornea import Cornea, Point
from kerato.geometry.coverage import NotMeasurable
from kerato.geometry.solid import Solid, apex


class _Subject:
    """One eye, with the parts that several measures share."""

    def __init__(self, cornea: Cornea, eye: Eye | None) -> None:
        self.cornea, self.eye = cornea, eye
        self.solid = cache(partial(Solid, cornea))
        self.landmark = cache(partial(_landmark, cornea))


# Measures that stand or fall together, and what works them out.
_Group = tuple[Iterable[str], Callable[[_Subject], Iterable[float]]]


def measure(cornea: Cornea, eye: Eye | None) -> tuple[dict[str, float], dict[str, Note]]:
    """The measures that the scan allows, and the reason for each that it does not."""
    subject = _Subject(cornea, eye)
    values: dict[str, float] = {}
    missing: dict[str, Note] = {}
    for names, work in _GROUPS:
        try:
            values.update(zip(names, map(float, work(subject)), strict=True))
        except NotMeasurable as refusal:
            missing.update(dict.fromkeys(names, refusal.note))
    for name, value in list(values.items()):
        if not (known := MEASURES[name]).low <= value <= known.high:
            missing[name] = Note("impossible", f"The maps give {known.show(values.pop(name))}, which no eye has.")
    return values, missing


def _of_cornea(work: Callable[..., Iterable[float]], *arguments: object) -> Callable[[_Subject], Iterable[float]]:
    return lambda subject: work(subject.cornea, *arguments)


def _central_k(cornea: Cornea) -> tuple[float, ...]:
    flat, steep, *rest = keratometry.k_readings(cornea, "front", 3)
    return flat, steep, *rest, (flat + steep) / 2, steep - flat


def _curvature_groups() -> Iterator[_Group]:
    yield (*ring_names("front", 3), "km_d", "astigmatism_d"), _of_cornea(_central_k)
    yield ("kmax_d", "kmax_x_mm", "kmax_y_mm"), _of_cornea(keratometry.kmax)
    yield ["i_s_d"], _of_cornea(keratometry.inferior_superior)
    yield ["q_front_4_5mm"], _of_cornea(best_fit.asphericity, "front", 4.5)
    for side in SIDES:
        yield [f"q_{side}_8mm"], _of_cornea(best_fit.asphericity, side, 8)
        yield [f"csi_{side}_d"], _of_cornea(keratometry.centre_surround, side)
        yield [f"si_{side}_d"], _of_cornea(keratometry.symmetry, side)
        yield [f"best_fit_radius_{side}_mm"], _of_cornea(best_fit.reference_radius, side)
        yield [f"abcd_{side}_radius_mm"], _of_cornea(best_fit.radius_at_thinnest, side)
        for diameter_mm in (5, 7) if side == "front" else (3, 5, 7):
            yield ring_names(side, diameter_mm), _of_cornea(keratometry.k_readings, side, diameter_mm)
    waves = ("spherical_aberration", "coma_vertical", "coma_horizontal", "coma_rms", "trefoil_rms", "astigmatism_rms")
    yield [f"{name}_um" for name in (*waves, "higher_order_rms", "total_rms")], _of_cornea(aberrations)


def _landmark(cornea: Cornea, kind: str, side: str) -> Point:
    return apex(cornea, side) if kind == "apex" else getattr(cornea.shortest_segment, side)


def _thinnest(cornea: Cornea) -> tuple[float, ...]:
    return cornea.shortest_segment.length_um, *cornea.shortest_segment.front[:2]


def _deviation(kind: str, side: str, subject: _Subject) -> list[float]:
    return [subject.cornea.axis.distance_mm(subject.landmark(kind, side))]


def _sagittal_area(kind: str, side: str, subject: _Subject) -> list[float]:
    return [subject.solid().sagittal_area(subject.landmark(kind, side))]


def _cylinder_volumes(kind: str, side: str, subject: _Subject) -> np.ndarray:
    return subject.solid().cylinder_volumes(subject.landmark(kind, side), CYLINDER_RADII_MM)


def _solid_groups() -> Iterator[_Group]:
    yield ["central_um"], lambda subject: subject.cornea.across(np.zeros(1), np.zeros(1))[0]
    yield ("thinnest_um", "thinnest_x_mm", "thinnest_y_mm"), _of_cornea(_thinnest)
    areas = [f"area_{part}_mm2" for part in (*SIDES, "total")]
    yield ("volume_mm3", *areas, *(f"centre_of_mass_{axis}_mm" for axis in "xyz")), lambda it: it.solid().bulk()
    for kind in ("thinnest", "apex"):
        for side in SIDES:
            yield [f"{kind}_deviation_{side}_mm"], partial(_deviation, kind, side)
            yield [f"sagittal_area_{kind}_{side}_mm2"], partial(_sagittal_area, kind, side)
            names = [cylinder_name(kind, side, radius_mm) for radius_mm in CYLINDER_RADII_MM]
            yield names, partial(_cylinder_volumes, kind, side)


def _sector(name: str, subject: _Subject) -> tuple[float]:
    return epithelium.sector(subject.cornea, subject.eye, name)


def _epithelial_groups() -> Iterator[_Group]:
    yield ["epithelium_central_um"], _of_cornea(epithelium.central)
    parts = ("min_um", "min_x_mm", "min_y_mm", "max_um", "sd_um")
    yield [f"epithelium_{part}" for part in parts], _of_cornea(epithelium.spread)
    for name in SECTORS:
        yield [f"epithelium_{name}_um"], partial(_sector, name)


_GROUPS = (*_curvature_groups(), *_solid_groups(), *_epithelial_groups())
COMPUTED_NAMES = tuple(sorted((name for names, _ in _GROUPS for name in names), key=list(MEASURES).index))
