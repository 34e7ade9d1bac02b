"""Gaps, eyelids and bad cells."""

import datetime
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from kerato.assessment.follow_up import follow_patient
from kerato.assessment.scans import assess
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import PolarGrid
from kerato.geometry import COMPUTED_NAMES, MAP_AXIS_MM, corneal_maps, measure, rebuild
from kerato.geometry.surface import Patch
from kerato.simulate.corneas import CorneaShape
from tests.scans.exports import FRONT, GRID, assessed, codes, ele_file, measures_of, scan_of


@pytest.mark.parametrize("lid_mm", [2.35, 2.8], ids=["15% of the zone's area", "15% of its height"])
def test_eyelid_leaves_the_radius_and_states_the_coverage(lid_mm):
    eye = assessed(ele_file(blank=lambda x, y: y > lid_mm))
    assert [eye.computed[name] for name in ("k1_d", "k2_d", "kmax_d")] == approx([43.27] * 3, abs=0.05)
    assert eye.computed["best_fit_radius_front_mm"] == approx(7.8, abs=0.005)
    assert 83 < eye.coverage["front"] < 93 and "coverage" in codes(eye.warnings)
    for name in ("i_s_d", "volume_mm3", "q_front_8mm"):
        assert eye.computed[name] is None and "is needed" in eye.missing[name].text
    assert eye.screening.result == "incomplete" and [note.code for note in eye.warnings].count("not_computed") == 1
    for name, values in corneal_maps(eye.cornea).items():
        assert np.isnan(values[lid_mm + 0.06 < MAP_AXIS_MM]).all(), name


@pytest.mark.parametrize("blank", [lambda x, y: y > -2.8, lambda x, y: np.hypot(x, y) > 1.7, lambda x, y: x == x])
def test_mostly_blank_scan_is_refused(blank):
    with pytest.raises(KeratoError, match=r"covers \d+% of the central 8 mm"):
        rebuild(scan_of(blank=blank))


def test_scattered_holes_cost_nothing():
    values, _ = measures_of(blank=lambda x, y: np.random.default_rng(0).random(x.shape) < 0.1)
    assert values == approx(
        measures_of()[0] | {key: values[key] for key in values if "axis" in key or "kmax_" in key}, abs=2e-3
    )


def test_cone_under_a_gap_gives_no_kmax(cone):
    values, missing = measures_of(cone.front_mm, cone.back_mm, blank=lambda x, y: np.hypot(x - 0.9, y + 1.5) < 0.7)
    assert "kmax_d" not in values and missing["kmax_d"].code == missing["thinnest_um"].code == "peak_in_gap"


def test_without_a_back_surface_the_front_is_still_measured():
    eye = assess(scan_of(FRONT, None))
    assert eye.computed["kmax_d"] == approx(43.27, abs=0.01) and eye.computed["thinnest_um"] is None
    assert eye.screening.result == "incomplete" and eye.coverage["back"] is None
    assert "thickness_um" not in corneal_maps(eye.cornea)


def test_a_wild_cell_does_not_become_a_cone():
    scan = scan_of()
    scan.front_mm[60, 75] += 3
    scan.front_mm[80, 50] = 0
    eye = assess(scan)
    assert eye.computed["kmax_d"] == approx(43.27, abs=0.01) and "spikes" in codes(eye.warnings)


@pytest.mark.parametrize("grid", [GRID, PolarGrid()])
def test_a_nipple_cone_keeps_its_kmax(grid):
    """A polynomial of the usual degree loses 2 to 4 D of this one."""
    shape = CorneaShape(cone_um=60, cone_width_mm=0.7, cone_x_mm=-0.2, cone_y_mm=-0.5, back_cone_ratio=1.8)
    eye = assess(scan_of(lambda x, y: np.round(shape.front_mm(x, y), 3), shape.back_mm, grid))
    assert eye.computed["kmax_d"] == approx(shape.truth()["kmax_d"], abs=0.6) and not eye.warnings


@pytest.mark.parametrize("grid", [GRID, PolarGrid()])
@pytest.mark.parametrize(("cone_um", "width_mm"), [(20, 0.55), (12, 0.7), (-9, 0.6), (8, 0.35)])
def test_a_feature_too_narrow_for_the_polynomial_keeps_its_kmax(grid, cone_um, width_mm):
    """The polynomial alone loses 1 to 5 D of these. A negative cone is the pit of a scar."""
    shape = CorneaShape(astigmatism_d=2, cone_um=cone_um, cone_width_mm=width_mm, cone_x_mm=0.2, cone_y_mm=-0.6)
    eye = assess(scan_of(lambda x, y: np.round(shape.front_mm(x, y), 3), None, grid))
    assert eye.computed["kmax_d"] == approx(shape.truth()["kmax_d"], abs=0.35)
    assert ("fine_detail" in codes(eye.warnings)) == (width_mm < 0.5)


@pytest.mark.parametrize(
    "rise_mm",
    [
        lambda x, y: -0.012 / (1 + (x * x + (y + 0.8) ** 2)) ** 2,
        lambda x, y: 0.02 * (1 + x / 10) * np.exp(-((np.hypot(x - 0.3, y) - 3.7) ** 2) / 0.15),
    ],
    ids=["pointed cone", "graft"],
)
def test_a_shape_that_the_fit_cannot_be_sure_of_is_warned_of(rise_mm):
    eye = assess(scan_of(lambda x, y: np.round(FRONT(x, y) + rise_mm(x, y), 3), None))
    assert any("Kmax may be off" in note.text for note in eye.warnings)

    smooth = assess(scan_of(lambda x, y: np.round(FRONT(x, y), 3), None))
    days = datetime.date(2024, 1, 15), datetime.date(2025, 1, 15)

    def headline(*scans):
        visits = [replace(scan, patient="A", date=day).to_visit() for scan, day in zip(scans, days, strict=True)]
        return follow_patient(visits, today=days[1]).eyes[0].headline

    assert headline(smooth, smooth) == "Kmax stable"
    assert headline(eye, eye) == "Kmax stable (Kmax in doubt)"


def test_stray_cells_do_not_become_a_cone():
    scan = scan_of(lambda x, y: np.round(FRONT(x, y), 3), None)
    scan.front_mm[60:62, 72:74] -= 0.008
    assert assess(scan).computed["kmax_d"] == approx(43.27, abs=0.15)


def test_a_patch_has_the_derivatives_of_its_formula():
    patch = Patch(np.array([0.01, 0, 0, 0, 0.003, 0]), 0.4, -0.7, 0.5)

    def formula(x, y):
        u, v = (x - 0.4) / 0.5, (y + 0.7) / 0.5
        return (0.01 + 0.003 * u * v) * np.exp(-(u * u + v * v) / 2)

    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 20))
    by_differences = replace(CorneaShape().exact.front, formula=formula).bends(x, y)
    np.testing.assert_allclose(patch.evaluate(x, y, 6), by_differences, atol=1e-6)


def test_ripples_too_small_to_reject_are_warned_of():
    scan = scan_of(grid=PolarGrid())
    scan.front_mm[9] += 0.001
    assert "rough_surface" in codes(assess(scan).warnings)


@pytest.mark.parametrize("aside_mm", [0.15, 0.5])
def test_a_tilt_beyond_those_of_real_cones_is_warned_of(aside_mm):
    eye = assess(scan_of(lambda x, y: FRONT(x - aside_mm, y), None))
    assert ("tilted" in codes(eye.warnings)) == (abs(eye.computed["kmax_d"] - 43.27) > 0.3) == (aside_mm == 0.5)


def test_noise_and_wrong_units_are_refused():
    scan = scan_of()
    noise = np.random.default_rng(0).normal(0, 0.03, scan.front_mm.shape)
    for front_mm, why in (
        (scan.front_mm + noise, "smooth"),
        (scan.front_mm / 1000, "not shaped"),
        (-scan.front_mm, "not shaped"),
    ):
        with pytest.raises(KeratoError, match=why):
            rebuild(replace(scan, front_mm=front_mm))


TOLERANCES = {"kmax_d": 0.25, "k2_d": 0.15, "i_s_d": 0.2, "thinnest_um": 1.5, "q_front_8mm": 0.06, "volume_mm3": 0.2}


@settings(max_examples=40)
@given(
    cone_um=st.floats(0, 160),
    width_mm=st.floats(1.0, 1.6),
    offset_mm=st.floats(0, 2),
    lid_mm=st.floats(1.0, 4.5),
    lid_angle=st.floats(0, 2 * np.pi),
)
def test_every_measure_is_right_or_has_a_reason(cone_um, width_mm, offset_mm, lid_mm, lid_angle):
    shape = CorneaShape(
        astigmatism_d=2, cone_um=cone_um, back_cone_ratio=2, cone_width_mm=width_mm, cone_y_mm=-offset_mm, cone_x_mm=0.3
    )
    values, missing = measures_of(
        lambda x, y: np.round(shape.front_mm(x, y), 3),
        lambda x, y: np.round(shape.back_mm(x, y), 3),
        blank=lambda x, y: x * np.cos(lid_angle) + y * np.sin(lid_angle) > lid_mm,
    )
    assert sorted([*values, *missing]) == sorted(COMPUTED_NAMES)
    truth, _ = measure(shape.exact, Eye.OD)
    for name in TOLERANCES.keys() & values.keys():
        assert values[name] == approx(truth[name], abs=TOLERANCES[name]), name
