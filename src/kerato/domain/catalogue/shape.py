"""Measures that Kerato works out from the maps and the solid."""

from collections.abc import Iterator

from kerato.domain.catalogue.measure import Measure, Mirror

SIDES = ("front", "back")
SECTORS = ("superior", "inferior", "nasal", "temporal")
CYLINDER_RADII_MM = (0.1, 0.5, 1.0, 1.5)


def ring_names(side: str, diameter_mm: int) -> tuple[str, str, str, str, str]:
    """Flat K, steep K, flat axis, J0 and J45. The K readings at 3 mm are the usual ones, and keep their short names."""
    ring = f"_{side}_{diameter_mm}mm"
    short = ring if diameter_mm != 3 else "_back" if side == "back" else ""
    return f"k1{short}_d", f"k2{short}_d", f"flat_axis{short}_deg", f"j0{ring}_d", f"j45{ring}_d"


def cylinder_name(landmark: str, side: str, radius_mm: float) -> str:
    return f"cylinder_{landmark}_{side}_r{radius_mm:.1f}_mm3".replace(".", "_")


def _rings() -> Iterator[Measure]:
    for side, low, high in (("front", 20, 120), ("back", -20, -1)):
        for diameter_mm in (3, 5, 7):
            k1, k2, axis, j0, j45 = ring_names(side, diameter_mm)
            ring = f"{side} {diameter_mm} mm"
            if diameter_mm != 3:
                yield Measure(k1, f"K1, {ring}", "D", low, high)
                yield Measure(k2, f"K2, {ring}", "D", low, high)
            if (side, diameter_mm) != ("front", 3):
                yield Measure(axis, f"Flat axis, {ring}", "°", 0, 180, 0, mirror=Mirror.AXIS)
            yield Measure(j0, f"J0, {ring}", "D", -20, 20)
            yield Measure(j45, f"J45, {ring}", "D", -20, 20, mirror=Mirror.SIGN)


def _cuts() -> Iterator[Measure]:
    for landmark, words in (("thinnest", "thinnest point"), ("apex", "apex")):
        for side in SIDES:
            yield Measure(f"sagittal_area_{landmark}_{side}_mm2", f"Sagittal area, {side} {words}", "mm²", 0.5, 16, 3)
            for radius_mm in CYLINDER_RADII_MM:
                label = f"Volume within {radius_mm:g} mm of the {side} {words}"
                yield Measure(cylinder_name(landmark, side, radius_mm), label, "mm³", 0, 5 * radius_mm**2, 4)


SHAPE = (
    Measure("q_front_4_5mm", "Q, front 4.5 mm", "", -15, 15, 2, ("q_45mm",)),
    Measure("csi_front_d", "CSI, front", "D", -40, 60),
    Measure("csi_back_d", "CSI, back", "D", -10, 15),
    Measure("si_front_d", "SI, front", "D", -60, 60),
    Measure("si_back_d", "SI, back", "D", -15, 15),
    Measure("spherical_aberration_um", "Spherical aberration (Z40)", "µm", -20, 20, 2, ("z40",)),
    Measure("coma_vertical_um", "Vertical coma", "µm", -30, 30),
    Measure("coma_horizontal_um", "Horizontal coma", "µm", -30, 30, mirror=Mirror.SIGN),
    Measure("trefoil_rms_um", "Trefoil RMS", "µm", 0, 30),
    Measure("coma_rms_um", "Coma RMS", "µm", 0, 30, 2, ("rms_coma",)),
    Measure("astigmatism_rms_um", "Astigmatism RMS", "µm", 0, 40, 2, ("rms_astig",)),
    Measure("higher_order_rms_um", "Higher-order RMS", "µm", 0, 40, 2, ("rms_hoa",)),
    Measure("total_rms_um", "Total RMS", "µm", 0, 60, 2, ("rms_total",)),
    Measure("volume_mm3", "Volume", "mm³", 5, 100),
    Measure("area_front_mm2", "Front area", "mm²", 20, 120, 2, ("area_ant",)),
    Measure("area_back_mm2", "Back area", "mm²", 20, 120, 2, ("area_post",)),
    Measure("area_total_mm2", "Total area", "mm²", 40, 280, 2, ("area_total",)),
    Measure("apex_deviation_front_mm", "Apex deviation, front", "mm", 0, 5, 3, ("apex_dev_ant",)),
    Measure("apex_deviation_back_mm", "Apex deviation, back", "mm", 0, 5, 3, ("apex_dev_post",)),
    Measure("thinnest_deviation_front_mm", "Thinnest deviation, front", "mm", 0, 6, 2, ("mtp_dev_ant",)),
    Measure("thinnest_deviation_back_mm", "Thinnest deviation, back", "mm", 0, 6, 2, ("mtp_dev_post",)),
    Measure("centre_of_mass_x_mm", "Centre of mass x", "mm", -2, 2, 3, mirror=Mirror.SIGN),
    Measure("centre_of_mass_y_mm", "Centre of mass y", "mm", -2, 2, 3),
    Measure("centre_of_mass_z_mm", "Centre of mass z", "mm", 0, 4, 3, ("com_z",)),
    Measure("best_fit_radius_front_mm", "Best-fit sphere, front", "mm", 3, 14),
    Measure("best_fit_radius_back_mm", "Best-fit sphere, back", "mm", 2.5, 14),
    *_rings(),
    *_cuts(),
    Measure("epithelium_central_um", "Epithelium, central 2 mm", "µm", 5, 200, 0),
    Measure("epithelium_min_um", "Epithelium, thinnest", "µm", 0, 200, 0),
    Measure("epithelium_min_x_mm", "Thinnest epithelium x", "mm", -6, 6, mirror=Mirror.SIGN),
    Measure("epithelium_min_y_mm", "Thinnest epithelium y", "mm", -6, 6),
    Measure("epithelium_max_um", "Epithelium, thickest", "µm", 5, 300, 0),
    Measure("epithelium_sd_um", "Epithelium, SD", "µm", 0, 80, 1),
    *(Measure(f"epithelium_{name}_um", f"Epithelium, {name}", "µm", 5, 200, 0) for name in SECTORS),
)
