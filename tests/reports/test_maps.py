import re
from xml.etree import ElementTree

import numpy as np
import pytest

from kerato.domain.eye import Eye
from kerato.geometry import corneal_maps
from kerato.reports.eye.cornea3d import cornea_figure
from kerato.reports.eye.maps import FOUR_MAPS, difference_pictures, map_pictures
from kerato.reports.eye.report import pdf_report
from kerato.reports.eye.scales import CHANGE_SCALES, SCALES
from kerato.reports.pdf import render_png
from tests.reports.eyes import CONE_MM, cone, discs, marker_places_mm, pdf_pixels, pixels, place_mm, warm_place_mm

at_the_cone = pytest.approx(CONE_MM, abs=0.2)


def pictures_of(scan):
    return map_pictures(corneal_maps(scan.cornea), scan.eye, scan.measures)


def texts(picture):
    return {node.text: node for node in ElementTree.fromstring(picture.svg).findall(".//{*}text")}


def traces_of(scan):
    figure = cornea_figure(scan.cornea, corneal_maps(scan.cornea), scan.eye)
    return {trace["name"]: trace for trace in figure["data"]}


@pytest.mark.parametrize("eye", Eye)
def test_a_cone_is_in_one_place_in_map_marker_3d_and_pdf(eye, tmp_path):
    scan = cone(eye)
    (on_page,) = discs(pixels(render_png(pictures_of(scan)["thickness_um"], ppi=50)))
    in_pdf = discs(pdf_pixels(pdf_report([scan]), tmp_path))
    assert len(in_pdf) == 4
    for disc in (on_page, in_pdf[FOUR_MAPS.index("thickness_um")]):
        assert warm_place_mm(disc) == at_the_cone
        assert any(place == at_the_cone for place in marker_places_mm(disc))

    traces = traces_of(scan)
    assert (traces["Thinnest point"]["x"][1], traces["Thinnest point"]["y"][1]) == at_the_cone
    x, y, z = (np.array(traces["Back surface"][axis]) for axis in "xyz")
    peak = np.argmax(z - np.sqrt(7.25**2 - x**2 - y**2))
    assert (x[peak], y[peak]) == at_the_cone
    assert np.all(np.array(traces["Front surface"]["z"]) > z), "z points at the examiner, or the eye is mirrored"


def test_the_drawn_deviation_is_the_reported_one():
    scan = cone()
    line = traces_of(scan)["Thinnest deviation"]
    foot, back, lifted_back, lifted_foot = np.array([line[axis] for axis in "xyz"]).T
    reported_mm = scan.measures["thinnest_deviation_back_mm"]
    assert np.linalg.norm([back - foot, lifted_back - lifted_foot], axis=1) == pytest.approx(reported_mm, abs=0.003)
    assert f"{reported_mm:.2f} mm" in line["text"]


@pytest.mark.parametrize(("eye", "on_the_left"), [(Eye.OD, "T"), (Eye.OS, "N")])
def test_the_nose_is_between_the_eyes(eye, on_the_left):
    scan = cone(eye)
    labels = texts(pictures_of(scan)["axial_front_d"])
    assert [side for side in "NT" if float(labels[side].get("x")) < 0] == [on_the_left]
    sides = traces_of(scan)["Sides"]
    assert sides["text"][np.argmin(sides["x"])] == on_the_left


def test_a_sphere_reads_its_power_in_the_colour_that_the_bar_gives_it():
    picture = map_pictures(corneal_maps(cone(height_mm=0).cornea), Eye.OD, {})["axial_front_d"]
    assert picture.svg.count(">43.3<") == 17
    (colour,) = re.findall(r'<path fill="(#\w+)"', picture.svg)
    swatch = ElementTree.fromstring(picture.svg).find(f".//{{*}}rect[@fill='{colour}']")
    middle = float(swatch.get("y")) + float(swatch.get("height")) / 2
    above, below = (float(texts(picture)[label].get("y")) - 12 for label in ("45.0", "42.0"))
    assert np.interp(middle, [above, below], [45, 42]) == pytest.approx(42.75, abs=0.1)


def test_an_eyelid_leaves_a_blank_and_never_a_value():
    scan = cone(eyelid_mm=3.0)
    for picture in pictures_of(scan).values():
        paths = " ".join(re.findall(r'<path fill="#\w+" stroke="#\w+" d="([^"]+)"', picture.svg))
        ups_mm = -np.array(re.findall(r"-?\d+", paths), dtype=float)[1::2] / 106
        assert 2.2 < ups_mm.max() < 3.2
        assert "nan" not in picture.svg
    front = traces_of(scan)["Front surface"]
    assert np.array(front["y"])[front["i"] + front["j"] + front["k"]].max() < 3.2


def test_a_scan_without_a_back_surface_has_only_front_drawings():
    scan = cone(back=False)
    assert all("_front_" in name for name in pictures_of(scan))
    assert set(traces_of(scan)) == {"Front surface", "Axis", "Sides"}


def test_thinning_is_red_where_it_happened():
    earlier, later = cone(height_mm=0.01), cone(height_mm=0.02)
    picture = difference_pictures(earlier.cornea, later.cornea, Eye.OD, {})["thickness_um"]
    image = pixels(render_png(picture, ppi=96))[125:995, 75:945]
    assert place_mm(image, image[..., 0] - image[..., 2] > 60) == at_the_cone
    assert not (image[..., 2] - image[..., 0] > 60).any()


@pytest.mark.parametrize("scale", [*SCALES.values(), *CHANGE_SCALES.values()], ids=lambda scale: scale.title)
def test_scales_have_even_steps_and_a_colour_for_every_value(scale):
    assert np.diff(scale.edges) == pytest.approx(scale.step)
    assert scale.band([-1e6, 1e6]).tolist() == [0, len(scale.colours) - 1]
    assert len(set(scale.colours)) >= len(scale.colours) - 2
