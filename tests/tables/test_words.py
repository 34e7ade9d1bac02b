import pytest

from kerato.domain.acuity import from_logmar, parse_acuity, snellen, to_logmar
from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.catalogue.headers import recognise
from kerato.domain.catalogue.synonyms import RADIUS_SYNONYMS, SYNONYMS, WEAK_SYNONYMS
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, parse_eye
from kerato.domain.text import decode


@pytest.mark.parametrize(
    ("text", "scale", "decimal"),
    [
        ("20/40", None, 0.5),
        ("6/9", "logmar", 2 / 3),
        ("6 / 7,5 -2", None, 0.8),
        ("0,8", "decimal", 0.8),
        ("1.0", "logmar", 0.1),
        ("−0.1", "logmar", 1.2589),
        ("CF", None, 0.01413),
        ("cf at 1 m", None, 0.01413),
        ("H.M.", None, 0.00501),
        ("PL", None, 0.002),
        ("NLP", None, 0.001),
    ],
)
def test_acuity_notations(text, scale, decimal):
    assert parse_acuity(text, scale) == pytest.approx(decimal, rel=3e-3)


@pytest.mark.parametrize(
    ("text", "scale", "cause"),
    [
        ("1.0", None, "decimal or logMAR"),
        ("06-Sep", "decimal", "Excel"),
        ("Jun-12", "decimal", "Excel"),
        ("45541", "decimal", "Excel"),
        ("20", "decimal", "not a possible"),
        ("-1", "logmar", "not a possible"),
        ("20/0", None, "not an acuity"),
        ("nan", "decimal", "not an acuity"),
    ],
)
def test_acuity_refusals(text, scale, cause):
    with pytest.raises(KeratoError, match=cause):
        parse_acuity(text, scale)


def test_acuity_scales_agree():
    assert to_logmar(parse_acuity("6/9")) == pytest.approx(0.176, abs=1e-3)
    assert from_logmar(to_logmar(0.63)) == pytest.approx(0.63)
    assert snellen(0.5) == "20/40"


def test_eyes():
    assert {parse_eye(text) for text in ("od ", "RE", "O.D.", "Right eye", "OD (right)", "Rechts")} == {Eye.OD}
    assert {parse_eye(text) for text in ("OS", "left", "OI", "Izquierdo", "gauche")} == {Eye.OS}
    for text in ("1", "OU", "D", "OD/OS", "OD (left)", ""):
        with pytest.raises(KeratoError):
            parse_eye(text)


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("K Max (Front):", "kmax_d", ""),
        ("KMAX [dpt]", "kmax_d", "D"),
        ("Thinnest pachy", "thinnest_um", ""),
        ("Pachy min (μm)", "thinnest_um", "µm"),
        ("LogMAR CDVA", "cdva_decimal", "logmar"),
        ("BCVA (log MAR)", "cdva_decimal", "logmar"),
        ("CDVA", "cdva_decimal", ""),
        ("Age in years", "age_years", "years"),
        ("Eye (OD/OS)", "eye", ""),
        ("baseline_kmax_d", "kmax_d", ""),
        ("BAD D:", "bad_d", ""),
    ],
)
def test_headers(header, name, unit):
    match = recognise(header)
    assert (match.name, match.unit) == (name, unit)


@pytest.mark.parametrize(
    "header",
    [
        *("nominal_1year_kmax_d", "last_cdva_logmar", "true_kmax_d", "Kmax 1 year", "ΔKmax", "∆ Kmax", "Kmax (%)"),
        *("Kmax (D/year)", "Kmax OD", "Kmax (back)", "KMax Zonal Mean 3mm", "PMinX (+nas)", "BAD Df:", "C.Volume"),
    ],
)
def test_headers_that_mean_something_else(header):
    assert recognise(header) is None


def test_no_spelling_has_two_meanings():
    spellings = [(name, name) for name in (*MEASURES, *FIELDS)]
    spellings += [(text, name) for name, entry in MEASURES.items() for text in (entry.label, *entry.synonyms)]
    spellings += [
        (text, name) for group in (SYNONYMS, WEAK_SYNONYMS) for name in group for text in group[name].split(",")
    ]
    spellings += [(f"{text} (mm)", name) for name, texts in RADIUS_SYNONYMS.items() for text in texts.split(",")]
    assert [(text, name) for text, name in spellings if recognise(text).name != name] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_in_each_encoding(encoding):
    text = "id;Dicke (µm)\r\nMüller;540\r\n" + "A;1\r\n" * 500
    assert decode(text.encode(encoding), "f") == text


def test_a_little_chinese_in_a_table_of_numbers_stays_chinese():
    text = "id,kmax\n楷钉诽拒楷钉诽,47.25\n" + "SIM0001,-1.95\n" * 200
    assert decode(text.encode(), "f") == text
