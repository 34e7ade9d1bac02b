import datetime
import html
import json
import re
from dataclasses import replace

import pytest

from kerato.domain.errors import Note
from kerato.domain.eye import Eye
from kerato.domain.scan import Identity
from kerato.reports.eye.report import html_report, pdf_report, sittings
from kerato.reports.theme import PLOTLY_FOLDER
from kerato.reports.wording import DISCLAIMER, SIMULATED
from tests.reports.eyes import cone, pdf_pages


@pytest.fixture(scope="module")
def right():
    return cone(Eye.OD, measures={"cdva_decimal": 1.0})


@pytest.fixture(scope="module")
def left():
    return cone(Eye.OS, measures={"cdva_decimal": 0.3})


def markup(scans):
    return re.sub(r"<(script|style)>.*?</\1>", "", html_report(scans), flags=re.DOTALL)


def shown_texts(scans):
    page = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup(scans))).split())
    return page, " ".join(pdf_pages(pdf_report(scans)))


def test_each_value_stands_under_its_own_eye_with_the_right_eye_first(right, left):
    for text in shown_texts([left, right]):
        assert text.index("Right eye (OD)") < text.index("Left eye (OS)")
        assert re.search(r"Right \(OD\) ?Left \(OS\).*\(CDVA\) ?1\.00 ?0\.30", text)
        assert DISCLAIMER in text and SIMULATED not in text


def test_an_absent_eye_is_not_measured(left):
    for text in shown_texts([left]):
        assert "Right eye (OD): not measured" in text and "Right (OD)" not in text
        assert re.search(r"Left \(OS\).*\(CDVA\) ?0\.30", text)


@pytest.mark.parametrize(
    "difference",
    [{"patient": "P2"}, {"date": datetime.date(2025, 1, 1)}, {"identity": Identity("Other")}, {"device": "sirius"}],
)
def test_eyes_are_paired_only_within_one_sitting(right, left, difference):
    assert len(sittings([right, left])) == 1
    assert len(sittings([right, replace(left, **difference)])) == 2


def test_scans_without_an_id_stand_alone_and_repeats_are_all_shown(right, left):
    assert len(sittings([replace(right, patient=None), replace(left, patient=None)])) == 2
    assert [len(sitting.scans) for sitting in sittings([right, right, left])] == [2, 1]


def test_a_batch_opens_with_a_linked_list(right, left):
    page = markup([right, replace(left, patient="P2")])
    assert re.search(r'<a href="#sitting-2">P2.*?not measured.*?class="badge', page, re.DOTALL)
    assert 'id="sitting-2"' in page


def test_a_crowded_sitting_still_fits_one_page(right, left):
    warnings = tuple(Note("w", f"Warning {number} is a long sentence about the scan. " * 3) for number in range(12))
    (page,) = pdf_pages(pdf_report([replace(scan, warnings=warnings) for scan in (right, left)]))
    assert "Warning 11" in page and "best-fit sphere" in page


def test_names_stay_text(right):
    name = '<b>it\'s</b> #panic("x") $a_b$ *größe* δοκιμή'
    scan = replace(right, identity=Identity(name))
    assert "<b>" not in markup([scan])
    assert all(name in text for text in shown_texts([scan]))


def test_a_simulated_scan_says_so(right):
    assert all(SIMULATED in text for text in shown_texts([replace(right, simulated=True)]))


def test_the_report_needs_no_network_and_offers_no_upload(right):
    page = markup([right])
    assert "default-src 'none'" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    config = json.loads(re.search(r"data-figure='([^']*)'", page)[1])["config"]
    assert config["showSendToCloud"] is False and config["displaylogo"] is False
    plotly = (PLOTLY_FOLDER / "plotly.min.js").read_text(encoding="utf-8")
    assert all(f"{option}:{{valType" in plotly for option in config), "Plotly renamed an option"
    assert "</script" not in plotly.lower(), "it could not stand inline"


def test_real_scans_are_reported_with_the_devices_values(shared_data, run_kerato, tmp_path):
    source = shared_data / "pentacam" / "v1.16" / "CONE_A_OD_15012020_1527_ELE.CSV"
    assert run_kerato("analyze", source, "--report", tmp_path / "eye.pdf").returncode == 0
    (page,) = pdf_pages((tmp_path / "eye.pdf").read_bytes())
    assert "Keratoconus pattern" in page and "Kmax 54.10 D Corneal" in page and re.search(r"I-S 5\.\d\d D\*", page)
