"""Geometry against surfaces whose curvature, area and volume are known exactly."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize

from kerato.domain.errors import KeratoError
from kerato.domain.scan import PolarGrid
from kerato.geometry import MAP_AXIS_MM, corneal_maps, rebuild, solid_mesh
from kerato.geometry.solid import Solid
from tests.scans.exports import BACK, FRONT, GRID, conic, measures_of, scan_of

X, Y = np.meshgrid(MAP_AXIS_MM, MAP_AXIS_MM)
R = np.hypot(X, Y)
ZONE = R <= 4
grids = pytest.mark.parametrize("grid", [GRID, PolarGrid()], ids=["square", "polar"])


def cap_volume(radius, q, cut=4.0):
    """Under a conic, out to the cut. From r² = 2Rz - (1+Q)z²."""
    sag = conic(radius, q)(cut, 0.0)
    return np.pi * (cut**2 * sag - radius * sag**2 + (1 + q) * sag**3 / 3)


def cap_area(radius, q):
    return integrate.quad(lambda r: 2 * np.pi * r * np.sqrt(1 + r * r / (radius**2 - (1 + q) * r * r)), 0, 4)[0]


@grids
def test_two_spheres(grid):
    values, missing = measures_of(grid=grid)
    front, back = (2 * np.pi * radius * conic(radius)(4.0, 0.0) for radius in (7.8, 6.5))
    cut = integrate.quad(lambda r: BACK(r, 0.0) - FRONT(r, 0.0), -4, 4)[0]
    expected = {
        **dict.fromkeys(["k1_d", "k2_d", "kmax_d", "k1_front_7mm_d", "k2_front_5mm_d"], 337.5 / 7.8),
        **dict.fromkeys(["k1_back_d", "k2_back_7mm_d"], -40 / 6.5),
        **dict.fromkeys(["best_fit_radius_front_mm", "abcd_front_radius_mm"], 7.8),
        **dict.fromkeys(["best_fit_radius_back_mm", "abcd_back_radius_mm"], 6.5),
        **dict.fromkeys(["central_um", "thinnest_um"], 540),
        "area_front_mm2": front,
        "area_back_mm2": back,
        "area_total_mm2": front + back + 8 * np.pi * (BACK(4.0, 0.0) - FRONT(4.0, 0.0)),
        "volume_mm3": 16 * np.pi * 0.54 + cap_volume(6.5, 0) - cap_volume(7.8, 0),
        "cylinder_thinnest_front_r1_5_mm3": 2.25 * np.pi * 0.54 + cap_volume(6.5, 0, 1.5) - cap_volume(7.8, 0, 1.5),
        "sagittal_area_apex_back_mm2": cut,
    }
    assert {name: values[name] for name in expected} == approx(expected, rel=1e-4)
    for name in ("q_front_8mm", "q_back_8mm", "i_s_d", "csi_front_d", "si_back_d", "thinnest_deviation_back_mm"):
        assert values[name] == approx(0, abs=1e-3), name
    assert all(name.startswith("epithelium") for name in missing)


@grids
@pytest.mark.parametrize(("radius", "q"), [(7.7, -0.3), (6.0, -1.4), (8.6, 0.5)])
def test_conic(grid, radius, q):
    surfaces = conic(radius, q), conic(6.2, -0.2, depth=0.6)
    values, _ = measures_of(*surfaces, grid=grid)
    assert (values["q_front_8mm"], values["q_front_4_5mm"], values["q_back_8mm"]) == approx((q, q, -0.2), abs=1e-3)
    assert values["area_front_mm2"] == approx(cap_area(radius, q), rel=1e-4)
    assert values["volume_mm3"] == approx(9.6 * np.pi + cap_volume(6.2, -0.2) - cap_volume(radius, q), rel=1e-4)
    axial = np.sqrt(radius**2 - q * R**2)
    tangential = axial**3 / radius**2
    maps = corneal_maps(rebuild(scan_of(*surfaces, grid=grid)))
    for name, exact in (("axial", axial), ("tangential", tangential), ("gaussian", np.sqrt(axial * tangential))):
        np.testing.assert_allclose(maps[f"{name}_front_d"][ZONE], 337.5 / exact[ZONE], rtol=1e-3)


def torus(flat, steep, axis_deg):
    """A circle of the steep radius, swept along one of the flat radius."""

    def height(x, y):
        cos, sin = np.cos(np.radians(axis_deg)), np.sin(np.radians(axis_deg))
        along, across = (np.clip(value, -5.3, 5.3) for value in (x * cos + y * sin, y * cos - x * sin))
        return flat - np.sqrt(abs((flat - steep + np.sqrt(steep**2 - across**2)) ** 2 - along**2))

    return height


@grids
@pytest.mark.parametrize("axis", [0, 30, 115])
def test_torus(grid, axis):
    front = torus(8.0, 7.3, axis)
    values, _ = measures_of(front, grid=grid)
    flat, steep = 337.5 / 8.0, 337.5 / 7.3
    for ring in ("", "_front_5mm", "_front_7mm"):
        assert (values[f"k1{ring}_d"], values[f"k2{ring}_d"]) == approx((flat, steep), rel=1e-4)
        assert values[f"flat_axis{ring}_deg"] == axis
    cylinder, angle = flat - steep, np.radians(2 * axis)
    assert values["j0_front_3mm_d"] == approx(-cylinder / 2 * np.cos(angle), abs=1e-3)
    assert values["j45_front_7mm_d"] == approx(-cylinder / 2 * np.sin(angle), abs=1e-3)
    assert values["kmax_d"] == approx(steep, rel=1e-3)

    def over_disc(function):
        return integrate.dblquad(
            lambda r, a: r * function(r * np.cos(a), r * np.sin(a)), 0, 2 * np.pi, 0, 4, epsrel=1e-5
        )[0]

    def stretch(along, across):
        swept = 0.7 + np.sqrt(7.3**2 - across**2)
        return swept / np.sqrt(swept**2 - along**2) * 7.3 / np.sqrt(7.3**2 - across**2)

    assert values["area_front_mm2"] == approx(over_disc(stretch), rel=1e-4)
    assert values["volume_mm3"] == approx(over_disc(lambda x, y: BACK(x, y) - front(x, y)), rel=1e-4)


def test_thickness_runs_along_the_front_normal():
    maps = corneal_maps(rebuild(scan_of(FRONT, conic(7.25, depth=0.55))))  # concentric spheres
    np.testing.assert_allclose(maps["thickness_um"][ZONE], 550, rtol=1e-4)
    np.testing.assert_allclose(maps["elevation_back_um"][ZONE], 0, atol=0.01)


def test_shortest_segment_of_two_spheres_lies_on_the_line_of_their_centres():
    values, _ = measures_of(FRONT, lambda x, y: BACK(x - 0.09, y + 0.12))
    apart = np.hypot(0.15, 0.76)
    assert values["thinnest_um"] == approx(1000 * (1.3 - apart), abs=0.01)
    assert (values["thinnest_x_mm"], values["thinnest_y_mm"]) == approx(
        (0.09 * 7.8 / apart, -0.12 * 7.8 / apart), abs=2e-3
    )
    assert values["thinnest_deviation_front_mm"] == approx(0.15 * 7.8 / apart, abs=2e-3)
    assert values["thinnest_deviation_back_mm"] == approx(0.15 * (1 + 6.5 / apart), abs=2e-3)
    assert values["apex_deviation_back_mm"] == approx(0.15, abs=1e-4)


def test_the_solid_follows_the_vertex_normal_of_a_tilted_scan():
    """Both spheres turned about the vertex by the largest tilt seen in real cones."""
    sin, cos = np.sin(0.02), np.cos(0.02)

    def turned(radius, centre):
        return lambda x, y: centre * cos - np.sqrt(abs(radius**2 - x**2 - (y - centre * sin) ** 2))

    level, _ = measures_of()
    tilted, _ = measures_of(turned(7.8, 7.8), turned(6.5, 7.04))
    for name in ("k1_d", "k2_d", "volume_mm3", "area_total_mm2", "centre_of_mass_z_mm", "thinnest_um"):
        assert tilted[name] == approx(level[name], rel=5e-4), name
    for name in ("centre_of_mass_y_mm", "thinnest_deviation_back_mm", "coma_rms_um", "q_front_8mm"):
        assert tilted[name] == approx(0, abs=2e-3), name


def test_cartesian_ellipsoid_has_no_aberration():
    values, _ = measures_of(conic(7.8, -1 / 1.376**2))
    assert values["total_rms_um"] == approx(0, abs=1e-3)


def test_spherical_aberration_of_a_sphere_matches_traced_rays():
    def focus_mm(height):
        incidence = np.arcsin(height / 7.8)
        return FRONT(height, 0.0) + height / np.tan(incidence - np.arcsin(np.sin(incidence) / 1.376))

    # The wavefront's slope is the ray's vergence error, and Z40 is its projection on the derivative of that term.
    def error(rho):
        return 1.376 * 3 * rho * (1 / focus_mm(3 * rho) - 1 / focus_mm(1e-4))

    z40 = -integrate.quad(lambda rho: 3 * error(rho) * 5**0.5 * (2 * rho**6 - 3 * rho**4 + rho**2), 1e-6, 1)[0]
    assert measures_of()[0]["spherical_aberration_um"] == approx(1000 * z40, rel=0.1)


def test_coma_is_the_height_term_times_the_index_step():
    def front(x, y):
        return FRONT(x, y) + 0.002 * 8**0.5 * 3 * (x * x + y * y) * y / 27

    values, _ = measures_of(front)
    assert values["coma_vertical_um"] == approx(2 * 0.376, rel=0.04)
    assert values["coma_horizontal_um"] == approx(0, abs=1e-4)


def bumped(surface, height, y_mm):
    return lambda x, y: surface(x, y) - height * np.exp(-(x * x + (y - y_mm) ** 2) / 3)


def test_signs_of_the_indices():
    central, _ = measures_of(bumped(FRONT, 0.03, 0), bumped(BACK, 0.06, 0))
    lower, _ = measures_of(bumped(FRONT, 0.03, -1.5), bumped(BACK, 0.06, -1.5))
    upper, _ = measures_of(bumped(FRONT, 0.03, 1.5), bumped(BACK, 0.06, 1.5))
    assert central["csi_front_d"] > 2 and central["csi_back_d"] > 0.5
    for name in ("si_front_d", "si_back_d", "i_s_d"):
        assert lower[name] > 0.5 and upper[name] == approx(-lower[name], abs=1e-3)


def test_csi_of_a_conic():
    def mean(inner, outer):
        return integrate.quad(lambda r: 2 * r * 337.5 * 7 / (49 + r * r), inner, outer)[0] / (outer**2 - inner**2)

    assert measures_of(conic(7, -1))[0]["csi_front_d"] == approx(mean(0, 1.5) - mean(1.5, 3), rel=1e-3)


@pytest.mark.parametrize("mirror", [1, -1])
def test_equal_surfaces_make_a_closed_solid_with_positive_volume(mirror):
    def front(x, y):
        return FRONT(x, y) + 0.001 * (mirror * x) ** 3

    cornea = rebuild(scan_of(front, lambda x, y: front(x, y) + 0.5))
    mesh, (volume, _, _, area, x, y, z) = solid_mesh(cornea), Solid(cornea).bulk()
    assert volume == approx(25.133, rel=1e-4)
    assert mesh.is_watertight and mesh.is_winding_consistent and mesh.euler_number == 2
    assert (mesh.volume, mesh.area) == approx((volume, area), rel=1e-3)
    assert mesh.center_mass == approx((x, y, -z), abs=1e-3)


def test_the_solid_can_be_cut_smaller():
    cornea = rebuild(scan_of())
    volume = 9 * np.pi * 0.54 + cap_volume(6.5, 0, 3) - cap_volume(7.8, 0, 3)
    assert solid_mesh(cornea, 3).volume == approx(volume, rel=1e-3)
    with pytest.raises(KeratoError, match="radius"):
        solid_mesh(cornea, 5)


def test_crossing_surfaces_are_refused():
    flat_back = conic(12, depth=0.2)
    assert optimize.brentq(lambda r: flat_back(r, 0.0) - FRONT(r, 0.0), 0, 4) < 3.5
    with pytest.raises(KeratoError, match="crosses"):
        rebuild(scan_of(FRONT, flat_back))
