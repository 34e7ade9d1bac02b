"""Synthetic corneas: drawn at random, grown over time, or made to match a few typed values."""

from dataclasses import replace

import numpy as np

from kerato.domain.catalogue.units import FRONT_D_MM
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.geometry.best_fit import asphericity
from kerato.geometry.keratometry import kmax
from kerato.simulate.shape import CorneaShape

__all__ = ["STAGES", "CorneaShape", "random_shape", "rescanned", "typical_shape", "with_kmax"]

# The range of the cone's height in µm, and the mean thickness before the cone thins it.
STAGES = {
    "healthy": ((0, 0), 548),
    "subclinical": ((7, 11), 492),
    "early": ((30, 42), 515),
    "moderate": ((48, 72), 530),
    "advanced": ((90, 125), 540),
}
_TALLEST_CONE_UM = 200.0
_ROUNDS = 8


def random_shape(rng: np.random.Generator, eye: Eye, stage: str = "healthy") -> CorneaShape:
    """Cones and thinnest points lie below the centre and to the temporal side, as they mostly do."""
    if stage not in STAGES:
        raise KeratoError(f"'{stage}' is not a stage. Give one of {', '.join(STAGES)}.")
    (lowest_um, highest_um), thickness_um = STAGES[stage]

    def about(mean: float, sd: float) -> float:
        return mean + sd * float(np.clip(rng.normal(), -2, 2))

    radius_mm, offset_mm, angle = about(7.75, 0.17), about(1.3, 0.15), np.radians(about(-70, 10))
    left = CorneaShape(
        front_radius_mm=radius_mm,
        front_q=about(-0.2, 0.1),
        back_radius_mm=radius_mm * about(0.83, 0.005),
        back_q=about(-0.25, 0.08),
        astigmatism_d=about(0.9, 0.35) + highest_um / 45,
        flat_axis_deg=about(0 if stage == "healthy" else -20, 12) % 180,
        base_thickness_um=about(thickness_um, 22 if stage == "healthy" else 12),
        back_x_mm=about(0.09, 0.03),
        back_y_mm=about(-0.05, 0.03),
        cone_um=rng.uniform(lowest_um, highest_um),
        back_cone_ratio=about(2.15, 0.1),
        cone_width_mm=about(1.27, 0.06),
        cone_x_mm=offset_mm * float(np.cos(angle)),
        cone_y_mm=offset_mm * float(np.sin(angle)),
    )
    return left if eye is Eye.OS else left.mirrored()


def with_kmax(shape: CorneaShape, kmax_d: float) -> CorneaShape:
    """The same eye with its cone grown or shrunk. With no cone left, or the tallest one, the base curve changes."""
    for _ in range(4 * _ROUNDS):
        if abs(short_d := kmax_d - kmax(shape.exact)[0]) < 1e-3:
            break
        shape = _steepened(shape, short_d)
    return shape


def rescanned(shape: CorneaShape, rng: np.random.Generator) -> CorneaShape:
    """The same eye as a device sees it on another day. Kmax varies by about 0.15 D, and more on a steep cone."""
    return replace(
        shape,
        front_radius_mm=shape.front_radius_mm + rng.normal(0, 0.02),
        back_radius_mm=shape.back_radius_mm + rng.normal(0, 0.025),
        astigmatism_d=abs(shape.astigmatism_d + rng.normal(0, 0.12)),
        base_thickness_um=shape.base_thickness_um + rng.normal(0, 4),
        cone_um=shape.cone_um * rng.normal(1, 0.02),
        cone_x_mm=shape.cone_x_mm + rng.normal(0, 0.02),
        cone_y_mm=shape.cone_y_mm + rng.normal(0, 0.02),
    )


def typical_shape(
    eye: Eye = Eye.OD,
    q_front_8mm: float | None = None,
    kmax_d: float | None = None,
    thinnest_um: float | None = None,
    thinnest_deviation_back_mm: float | None = None,
) -> CorneaShape:
    """One cornea, of the many, with about these values. It illustrates; values beyond its reach are not met."""
    q = None if q_front_8mm is None else float(np.clip(q_front_8mm, -2.5, 0.6))
    deviation_mm = float(np.clip(0.7 if thinnest_deviation_back_mm is None else thinnest_deviation_back_mm, 0, 2))
    cone_um = 0.0 if q is None else float(np.clip(-75 * (q + 0.25), 0, 130))
    shape, reach_mm = CorneaShape(astigmatism_d=0.8, cone_um=cone_um), deviation_mm
    for _ in range(_ROUNDS):
        x_mm, y_mm = 0.55 * reach_mm * eye.temporal_sign, -0.835 * reach_mm
        shape = replace(shape, cone_x_mm=x_mm, cone_y_mm=y_mm, back_x_mm=x_mm / 6, back_y_mm=y_mm / 6)
        if q is not None:
            front_q = shape.front_q + q - asphericity(shape.exact, "front", 8)[0]
            shape = replace(shape, front_q=float(np.clip(front_q, -2.5, 0.6)))
            shape = replace(shape, back_q=min(shape.front_q - 0.05, 0.1))
        if kmax_d is not None:
            shape = _steepened(shape, float(np.clip(kmax_d, 36, 85)) - kmax(shape.exact)[0])
        segment = shape.exact.shortest_segment
        if thinnest_um is not None:
            thicker_um = float(np.clip(thinnest_um, 150, 800)) - segment.length_um
            shape = replace(shape, base_thickness_um=shape.base_thickness_um + thicker_um)
        reach_mm = float(np.clip(reach_mm + 0.7 * (deviation_mm - np.hypot(*segment.back[:2])), 0, 2.4))
    return shape


def _steepened(shape: CorneaShape, by_d: float) -> CorneaShape:
    """One step toward a change in Kmax."""
    curvature = by_d / FRONT_D_MM
    cone_um = float(np.clip(shape.cone_um + 1100 * curvature * shape.cone_width_mm**2, 0, _TALLEST_CONE_UM))
    if cone_um != shape.cone_um:
        return replace(shape, cone_um=cone_um)
    scale = 1 / (1 + curvature * shape.front_radius_mm)
    return replace(shape, front_radius_mm=shape.front_radius_mm * scale, back_radius_mm=shape.back_radius_mm * scale)
