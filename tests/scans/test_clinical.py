import datetime

import pytest

from kerato.clinical.grades import grade
from kerato.clinical.screening import as_of, screen
from kerato.domain.acuity import from_logmar
from kerato.domain.visit import Clinical
from tests.scans.exports import codes

HEALTHY = {"i_s_d": 0.3, "k1_d": 43, "k2_d": 44, "thinnest_um": 540, "abcd_back_radius_mm": 6.3}
CONE = {**HEALTHY, "i_s_d": 5}


@pytest.mark.parametrize(
    ("name", "clear", "suspect", "pattern"),
    [
        ("i_s_d", [1.39, -1.39], [1.4, 1.8, -1.5], [1.81, -4]),
        ("km_d", [47.19], [47.2, 48.7], [48.71]),
        ("bad_d", [1.59, -3.5], [1.6, 2.99], [3.0]),
        ("cso_sib_d", [0.12, -0.6], [0.13, 0.46], [0.47]),
        ("thinnest_um", [491], [490, 250], []),
        ("abcd_front_radius_mm", [7.26], [7.25, 5], []),
        ("abcd_back_radius_mm", [5.91], [5.9], []),
    ],
)
def test_cut_offs(name, clear, suspect, pattern):
    for result, values in (("no_signs", clear), ("suspect", suspect), ("keratoconus_pattern", pattern)):
        for value in values:
            screening = screen({**HEALTHY, name: value})
            assert (screening.result, len(screening.signs)) == (result, result != "no_signs"), value


@pytest.mark.parametrize("name", ["i_s_d", "k2_d", "thinnest_um", "abcd_back_radius_mm"])
def test_a_missing_measure_never_reads_as_no_signs(name):
    assert screen({**HEALTHY, name: None}).result == "incomplete"
    assert screen({**HEALTHY, name: float("nan")}).result == "incomplete"
    assert screen({**HEALTHY, name: None, "bad_d": 2}).result == "suspect"


def test_no_signs_says_what_it_does_not_mean():
    assert "refractive surgery" in screen(HEALTHY).caveat


def test_fellow_eye_is_suspect_but_not_graded():
    clinical = Clinical(fellow_keratoconus=True)
    assert screen(HEALTHY, clinical).result == "suspect"
    grades = grade({**HEALTHY, "cdva_decimal": 0.7}, clinical)
    assert (grades.retics, grades.amsler_krumeich, grades.abcd.text) == (None, None, "A– B0 C0 D1")


def test_operated_eyes_are_neither_screened_nor_graded_but_cross_linked_ones_are():
    measures, day = {**CONE, "cdva_decimal": 0.7}, datetime.date(2022, 5, 1)
    rings = Clinical(keratoconus=True, surgery="rings", surgery_date=day)
    assert screen(measures, rings).result is None and codes(screen(measures, rings).reasons) == {"operated"}
    assert (grade(measures, rings).retics, grade(measures, rings).abcd.c) == (None, None)
    assert grade(measures, as_of(rings, day - datetime.timedelta(1))).retics == "II"
    assert grade(measures, Clinical(cxl=True, cxl_date=day)).retics == "II"


@pytest.mark.parametrize(
    ("cdva", "retics", "d"),
    [
        *[(1.0, "I", 0), (0.9, "I", 1), (0.89, "II", 1), (0.6, "II", 1), (0.5, "III", 1), (0.4, "III", 2)],
        *[(0.899, "II", 1), (0.599, "III", 1), (from_logmar(0.7), "IV", 2)],
        *[(from_logmar(0.4), "III", 2), (0.2, "IV", 2), (0.19, "Plus", 3), (0.05, "Plus", 3), (0.0, "Plus", 4)],
    ],
)
def test_acuity_grades(cdva, retics, d):
    grades = grade({**HEALTHY, "cdva_decimal": cdva}, Clinical(keratoconus=True))
    assert (grades.retics, grades.abcd.d) == (retics, d)


@pytest.mark.parametrize(
    ("measures", "clinical", "expected"),
    [
        *[({"km_d": k}, {}, stage) for k, stage in ((48, 1), (48.1, 2), (53, 2), (55, 3), (55.1, 4))],
        *[({"thinnest_um": um}, {}, stage) for um, stage in ((401, 1), (400, 3), (200, 3), (199, 4))],
        ({}, {"scar": True}, 4),
        ({"sphere_d": -9}, {}, 1),
        ({"sphere_d": -9}, {"refraction_from_cone": True}, 3),
        ({"sphere_d": -3, "cylinder_d": -6}, {"refraction_from_cone": True}, 2),
        ({"sphere_d": -9, "cylinder_d": 6}, {"refraction_from_cone": True}, 2),
        ({"k1_d": None}, {}, None),
    ],
)
def test_amsler_krumeich_takes_the_worst_criterion(measures, clinical, expected):
    grades = grade({**CONE, **measures}, Clinical(**clinical))
    assert grades.amsler_krumeich == expected and "criteria_missing" in codes(grades.reasons)


@pytest.mark.parametrize(
    ("a", "b", "c", "stage"), [(7.06, 5.71, 451, 1), (7.05, 5.7, 450, 2), (6.35, 5.15, 400, 3), (6.15, 4.95, 300, 4)]
)
def test_abcd(a, b, c, stage):
    abcd = grade({"abcd_front_radius_mm": a, "abcd_back_radius_mm": b, "thinnest_um": c}).abcd
    assert (abcd.a, abcd.b, abcd.c, abcd.d) == (stage, stage, stage, None)
