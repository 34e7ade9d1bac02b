"""The measures of simulated eyes, from each eye's own traits and the size of its cone.

The cone is the rise in Kmax that the disease has caused, in dioptres. With none, and with cones of 8.4 ± 5.2 D,
K1, K2, Kmax, the thinnest point and its offset follow Altinkurt 2021 (PubMed 34113464). The other relations are ours.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.units import BACK_D_MM, FRONT_D_MM
from kerato.domain.errors import KeratoError

Array = NDArray[np.float64]

MEAN_CONE_D, SD_CONE_D, LARGEST_CONE_D = 8.4, 5.2, 32.0
TRAITS = 29
MOST_ROWS = 2_500_000
_SOLID_RADIUS_MM = 4.0


def check_rows(patients: int, rows_each: int) -> None:
    if patients < 1 or patients * rows_each > MOST_ROWS:
        raise KeratoError(f"--patients is {patients:,}. Give 1 to {MOST_ROWS // rows_each:,}.")


def patient_ids(patients: int) -> NDArray[np.object_]:
    return np.array([f"SIM{number:0{max(4, len(str(patients)))}}" for number in range(1, patients + 1)], dtype=object)


def skewed(normal: Array, mean: Array | float, sd: Array | float) -> Array:
    """Log-normal values with this mean and SD, from standard normal ones."""
    variance = np.log1p((sd / mean) ** 2)
    return mean * np.exp(np.sqrt(variance) * normal - variance / 2)


def eye_measures(traits: Array, cone_d: Array) -> dict[str, Array]:
    """`traits` holds TRAITS rows of standard normal values, with a column for each eye."""
    trait = iter(np.clip(traits, -3.5, 3.5))
    size = cone_d / MEAN_CONE_D
    diseased = np.minimum(cone_d / 2, 1)

    def vary(mean: Array | float, sd: Array | float) -> Array:
        return mean + sd * next(trait)

    def positive(mean: Array | float, relative_sd: Array | float) -> Array:
        return mean * skewed(next(trait), 1.0, relative_sd)

    base_d = vary(43.25, 1.5)
    toricity_d = positive(1.3, 0.55)
    k1 = base_d - toricity_d / 2 + 2.4 * size
    k2 = base_d + toricity_d / 2 + 4.3 * size
    km = (k1 + k2) / 2
    kmax = k2 + positive(1.8, 0.9) + 4.1 * size
    thinnest = np.maximum(vary(540 - 102 * size**0.6, 33), 220)
    central = thinnest + positive(4 + 12 * size, 0.5)
    offset_mm = np.minimum(positive(0.63 + 0.13 * diseased, 0.38 + 0.2 * diseased), 2.8)
    q = vary(-0.2 - 0.5 * size, 0.12 + 0.16 * diseased)
    back_radius_mm = vary(0.82 - 0.045 * size**0.8, 0.015) * FRONT_D_MM / km
    back_d = BACK_D_MM / back_radius_mm

    coma = positive(0.35 + 1.9 * size, 0.6)
    spherical = vary(0.22 - 0.3 * size, 0.08 + 0.25 * diseased)
    higher_order = np.sqrt(coma**2 + spherical**2 + positive(0.3 + 0.8 * size, 0.55) ** 2)
    astigmatism_rms = positive(0.85 * (k2 - k1), 0.2)

    # Surfaces flatten outward, so the solid follows the periphery and feels little of the cone.
    front_mm = FRONT_D_MM / vary(base_d + 1.2 * size, 0.3)
    back_mm = front_mm * vary(0.84 - 0.01 * size, 0.01)
    front_sag, back_sag = (radius - np.sqrt(radius**2 - _SOLID_RADIUS_MM**2) for radius in (front_mm, back_mm))
    front_area, back_area = 2 * np.pi * front_mm * front_sag, 2 * np.pi * back_mm * back_sag
    depth_mm = vary(central + 25 * size, 8) / 1000
    rim_mm = depth_mm + back_sag - front_sag
    return {
        "sphere_d": np.round(4 * vary(-0.6 - 1.2 * size, 2.4)) / 4,
        "cylinder_d": -np.round(4 * np.minimum(positive(0.7 * (k2 - k1), 0.4), 12)) / 4,
        "k1_d": k1,
        "k2_d": k2,
        "km_d": km,
        "kmax_d": kmax,
        "k1_back_d": back_d + 0.07 * (k2 - k1) + 0.05,
        "k2_back_d": back_d - 0.07 * (k2 - k1) - 0.05,
        "q_front_8mm": q,
        "q_front_4_5mm": vary(q + 0.1 - 0.3 * size, 0.2 + 0.45 * diseased),
        "q_back_8mm": vary(q - 0.05, 0.15),
        "central_um": central,
        "thinnest_um": thinnest,
        "i_s_d": vary(0.2 + 5.5 * size, 0.5 + 1.5 * size),
        "csi_front_d": vary(0.4 + 2.6 * size, 0.3 + 1.0 * size),
        "csi_back_d": vary(0.1 + 0.7 * size, 0.08 + 0.25 * size),
        "total_rms_um": positive(1.15, 0.06) * np.hypot(higher_order, astigmatism_rms),
        "higher_order_rms_um": higher_order,
        "coma_rms_um": coma,
        "astigmatism_rms_um": astigmatism_rms,
        "spherical_aberration_um": spherical,
        "endothelial_cells_per_mm2": vary(2650, 280),
        "volume_mm3": np.pi * _SOLID_RADIUS_MM**2 * (depth_mm + rim_mm) / 2,
        "area_front_mm2": front_area,
        "area_back_mm2": back_area,
        "area_total_mm2": vary(front_area + back_area + 2 * np.pi * _SOLID_RADIUS_MM * rim_mm, 0.25),
        "apex_deviation_front_mm": positive(0.003 + 0.008 * size, 0.9),
        "apex_deviation_back_mm": positive(0.08 + 0.1 * size, 0.5),
        "thinnest_deviation_front_mm": offset_mm * positive(1.08, 0.06),
        "thinnest_deviation_back_mm": offset_mm,
        "centre_of_mass_z_mm": vary((front_sag + back_sag) / 4 + depth_mm / 2, 0.008),
    }


def as_printed(measures: Mapping[str, Array]) -> pd.DataFrame:
    """Rounded as a device prints them, and never impossible."""
    entries = {name: MEASURES[name] for name in measures}
    return pd.DataFrame(
        {
            name: measures[name].clip(entry.low, entry.high).round(entry.decimals) + 0.0
            for name, entry in entries.items()
        }
    )
