"""Six real Pentacam eyes, against the device's own values and an independent calculation."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from kerato.assessment.scans import assess
from kerato.domain.scan import ScanFile
from kerato.geometry import MAP_AXIS_MM, corneal_maps, solid_mesh
from tests.scans.exports import codes, read

WITHIN = {
    "kmax_d": 0.25,
    "k1_d": 0.35,
    "k2_d": 0.35,
    "thinnest_um": 2,
    "thinnest_deviation_back_mm": 0.02,
    "i_s_d": 0.35,
}
WITHIN_SHARE = {"volume_mm3": 0.01, "area_front_mm2": 0.005, "area_back_mm2": 0.005}


@pytest.fixture(scope="module")
def expected(shared_data):
    return list(csv.DictReader((shared_data / "pentacam/expected.csv").read_text(encoding="utf-8").splitlines()))


@pytest.fixture(scope="module", params=range(6))
def real(request, shared_data, expected):
    row = expected[request.param]
    stem = shared_data / "pentacam" / row["scan"]
    scan = read(ScanFile("renamed", stem.with_name(f"{stem.name}_ELE.CSV").read_bytes()))
    return row, stem, scan, assess(scan)


def test_elevation_alone_matches_the_device(real):
    row, _, _, eye = real
    assert eye.eye == row["eye"]
    for name, limit in WITHIN.items():
        assert eye.computed[name] == approx(float(row[name]), abs=limit), name
    for name, limit in WITHIN_SHARE.items():
        assert eye.computed[name] == approx(float(row[name]), rel=limit), name
    assert np.hypot(*(eye.computed[name] - float(row[name]) for name in ("thinnest_x_mm", "thinnest_y_mm"))) < 0.1
    assert solid_mesh(eye.cornea).is_watertight


def test_measures_are_the_devices_where_it_states_them(real):
    row, _, _, eye = real
    for name in ("k1_d", "k2_d", "kmax_d", "central_um", "thinnest_um", "thinnest_x_mm", "thinnest_y_mm"):
        assert (eye.measures[name], eye.origins[name]) == (approx(float(row[name]), abs=0.006), "device")
    assert eye.origins["volume_mm3"] == "computed" and eye.measures["age_years"] is None
    assert codes(eye.warnings) == ({"device_flag"} if eye.flagged else set())


def test_maps_match_the_devices_maps(real):
    _, stem, _, eye = real

    def block(kind, place=0):
        lines = stem.with_name(f"{stem.name}_{kind}.CSV").read_text("cp1252").replace(",", ".").splitlines()
        return np.genfromtxt(lines[142 * place + 1 :][:141], delimiter=";", usecols=range(1, 142))[::-1][25:116, 25:116]

    maps, radius = corneal_maps(eye.cornea), np.hypot(*np.meshgrid(MAP_AXIS_MM, MAP_AXIS_MM))
    assert np.nanmean((maps["axial_front_d"] - 337.5 / block("CUR"))[radius <= 3.8] ** 2) ** 0.5 < 0.1
    assert np.nanmean((maps["axial_back_d"] + 40 / block("CUR", 1))[radius <= 3.8] ** 2) ** 0.5 < 0.02
    if stem.parent.name == "v1.21":
        assert np.nanmean((maps["tangential_front_d"] - 337.5 / block("CUR", 2))[radius <= 3.8] ** 2) ** 0.5 < 0.5
    assert np.nanmean((maps["thickness_um"] - block("PAC"))[radius <= 3] ** 2) ** 0.5 < 6


@pytest.mark.parametrize("lid_mm", [3.5, 3.05, 2.0])
def test_an_eyelid_changes_no_measure_that_it_leaves(real, lid_mm):
    _, _, scan, whole = real
    hidden = np.where(scan.grid.positions()[1] > lid_mm, np.nan, 0)
    lidded = assess(replace(scan, front_mm=scan.front_mm + hidden, back_mm=scan.back_mm + hidden))
    assert None not in (lidded.computed["kmax_d"], lidded.computed["thinnest_um"])
    for name, limit in {"kmax_d": 0.1, "k2_d": 0.1, "i_s_d": 0.1, "q_front_8mm": 0.03, "volume_mm3": 0.05}.items():
        assert lidded.computed[name] in (None, approx(whole.computed[name], abs=limit)), name


def test_screening_from_the_command_line(shared_data, expected, run_kerato):
    done = run_kerato("analyze", shared_data / "pentacam/v1.16", shared_data / "pentacam/v1.21", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    results = {"keratoconus": "keratoconus_pattern", "subclinical": "suspect", "normal": "no_signs"}
    eyes = json.loads(done.stdout)
    assert [eye["screening"]["result"] for eye in eyes] == [results[row["label"]] for row in expected]
    assert [eye["flagged"] for eye in eyes] == [True, True, False, False, True, False]
    assert [eye["date"] for eye in eyes][2:5] == ["2020-02-03", "2020-03-17", "2018-04-20"]
