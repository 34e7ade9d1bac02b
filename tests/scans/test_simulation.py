import csv
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import kerato
from kerato.domain.catalogue import MEASURES, Mirror
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.geometry import MAP_AXIS_MM, corneal_maps, solid_mesh
from kerato.simulate.corneas import CorneaShape, random_shape, rescanned, typical_shape, with_kmax
from kerato.simulate.exports import Sitting, export_files
from tests.scans.exports import assessed

ROUNDING = {"D": 0.1, "µm": 0.7, "mm": 0.02, "mm²": 0.03, "mm³": 0.04, "": 0.01, "°": 2}


@pytest.mark.parametrize("device", ["pentacam", "sirius", "ms39"])
def test_one_cone_gives_its_true_measures_through_every_format(cone, cone_files, device):
    eye = assessed(*cone_files[device], eye=Eye.OS)
    assert (eye.device, eye.simulated) == (device, True)
    for name, true in cone.truth().items():
        limit = ROUNDING[MEASURES[name].unit] / (1 if device == "pentacam" else 5)
        limit = 0.06 if name.startswith("kmax_") and name.endswith("mm") else limit
        assert eye.computed[name] == approx(true, abs=limit), name


@pytest.mark.parametrize("device", ["pentacam", "ms39"])
def test_a_mirrored_eye_gives_mirrored_results(cone, device):
    left = assessed(*export_files(cone, device, Sitting(Eye.OS), eyelid_mm=3.55)).computed
    right = assessed(*export_files(cone.mirrored(), device, Sitting(Eye.OD), eyelid_mm=3.55)).computed
    for name, value in left.items():
        known = MEASURES[name]
        if value is None:
            assert right[name] is None
        else:
            assert known.temporal_positive(right[name], Eye.OD) == approx(value, abs=1e-4), name
    assert MEASURES["thinnest_x_mm"].mirror is Mirror.SIGN and left["thinnest_x_mm"] > 0.5


@pytest.mark.parametrize("device", ["pentacam", "sirius", "ms39"])
def test_maps_markers_and_mesh_put_the_cone_in_one_place(device):
    # Concentric surfaces, so that the cone alone decides where the cornea is thinnest.
    shape = CorneaShape(7.8, 0, 7.26, 0, cone_um=40, back_cone_ratio=3, cone_width_mm=1, cone_x_mm=1, cone_y_mm=-1.5)
    eye = assessed(*export_files(shape, device, Sitting(Eye.OD)), eye=Eye.OD)
    maps, place = corneal_maps(eye.cornea), approx((1, -1.5), abs=0.2)
    assert (eye.measures["thinnest_x_mm"], eye.measures["thinnest_y_mm"]) == place
    peaks = [-maps["thickness_um"], maps["gaussian_front_d"], maps["elevation_front_um"], maps["elevation_back_um"]]
    for values in peaks + ([-maps["epithelium_um"]] if device == "ms39" else []):
        row, column = np.unravel_index(np.nanargmax(values), values.shape)
        assert (MAP_AXIS_MM[column], MAP_AXIS_MM[row]) == place
    front, back = np.split(solid_mesh(eye.cornea).vertices, 2)
    assert tuple(front[(front - back)[:, 2].argmin(), :2]) == approx((1, -1.5), abs=0.25)


def test_epithelial_zones(cone):
    values = assessed(*export_files(replace(cone, cone_um=0), "ms39", Sitting(Eye.OD))).computed
    # Without a cone it is 53 - 0.4 y, and the centroid of a sector lies 1.67 mm out.
    zones = [values[f"epithelium_{zone}_um"] for zone in ("central", "superior", "inferior", "nasal", "min", "max")]
    assert zones == approx([53, 53 - 0.67, 53 + 0.67, 53, 51.8, 54.2], abs=0.02)
    left = assessed(*export_files(cone, "ms39", Sitting(Eye.OS))).computed
    assert left["epithelium_temporal_um"] < left["epithelium_nasal_um"]


@pytest.mark.parametrize("stage", ["healthy", "early", "advanced"])
def test_a_series_has_the_kmax_asked_for(stage):
    rng = np.random.default_rng(0)
    shape = random_shape(rng, Eye.OD, stage)
    series = [with_kmax(shape, kmax_d).truth() for kmax_d in (42, 50, 51.5, 66)]
    assert [visit["kmax_d"] for visit in series] == approx([42, 50, 51.5, 66], abs=0.01)
    assert series[1]["thinnest_um"] > series[2]["thinnest_um"] > series[3]["thinnest_um"]
    assert 0.05 < np.std([rescanned(shape, rng).truth()["kmax_d"] for _ in range(12)]) < 0.5


def test_a_typical_cornea_has_the_values_typed():
    typed = {"q_front_8mm": -0.75, "kmax_d": 54, "thinnest_um": 450, "thinnest_deviation_back_mm": 0.94}
    truth = typical_shape(Eye.OD, **typed).truth()
    assert {name: truth[name] for name in typed} == approx(typed, abs=0.05) and truth["thinnest_x_mm"] < 0


@pytest.mark.parametrize("end", ["low", "high"])
def test_any_possible_values_can_be_drawn(end):
    names = ("q_front_8mm", "kmax_d", "thinnest_um", "thinnest_deviation_back_mm")
    for chosen in (names, *([name] for name in names)):
        cornea = typical_shape(**{name: getattr(MEASURES[name], end) for name in chosen}).exact
        assert cornea.thinnest.length_um > 100


@pytest.mark.parametrize("device", ["pentacam", "sirius"])
def test_simulated_scans_match_their_table_of_truth(tmp_path, device):
    written = kerato.simulate_scans(tmp_path, device=device, patients=2, seed=4)
    table = tmp_path / "simulated_truth.csv"
    rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))
    analysis = kerato.analyze(tmp_path, clinical=table)
    assert [eye.source for eye in analysis] == list(map(str, written)) and not analysis.failures + analysis.notes
    assert [eye.screening.result for eye in analysis] == ["keratoconus_pattern", "suspect", "no_signs", "no_signs"]
    for eye, row in zip(analysis, rows, strict=True):
        assert (eye.patient, eye.eye, eye.date.isoformat()) == (row["patient"], row["eye"], row["date"])
        assert eye.computed["kmax_d"] == approx(float(row["true_kmax_d"]), abs=0.15)
    before = written[0].read_bytes()
    with pytest.raises(KeratoError, match="already exists"):
        kerato.simulate_scans(tmp_path, device=device, patients=1, seed=4)
    assert kerato.simulate_scans(tmp_path, device=device, patients=1, seed=4, force=True)[0].read_bytes() == before


@pytest.mark.parametrize("options", [{"device": "orbscan"}, {"patients": 0}, {"patients": 10**6}, {"visits": 99}])
def test_simulation_refuses_what_it_cannot_make(tmp_path, options):
    with pytest.raises(KeratoError):
        kerato.simulate_scans(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
