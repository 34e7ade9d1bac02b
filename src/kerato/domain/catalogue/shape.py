"""Measures that Kerato works out from the maps and the solid."""

from kerato.domain.catalogue.measure import Measure

SHAPE = (
    Measure("q_front_4_5mm", "Q, front 4.5 mm", "", -15, 15, 2, ("q_45mm",)),
    Measure("csi_front_d", "CSI, front", "D", -40, 60),
    Measure("csi_back_d", "CSI, back", "D", -10, 15),
    Measure("si_front_d", "SI, front", "D", -60, 60),
    Measure("si_back_d", "SI, back", "D", -15, 15),
    Measure("spherical_aberration_um", "Spherical aberration (Z40)", "µm", -20, 20, 2, ("z40",)),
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
    Measure("centre_of_mass_z_mm", "Centre of mass z", "mm", 0, 4, 3, ("com_z",)),
)
