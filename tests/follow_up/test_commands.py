import io
import json
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

import kerato
from kerato.assessment.follow_up import Urgency
from kerato.domain.plain import to_json_text

LIMITS = Path(__file__).with_name("fixtures") / "limits-v1.json"
VISITS = """patient,eye,date,birth_date,kmax_d,thinnest_um,cdva_decimal,cxl_date
<b>#calm,OD,2023-01-10,1980-02-03,50.0,480,1.0,
<b>#calm,OD,2024-01-10,1980-02-03,50.2,478,1.0,
007,OS,2024-01-10,1980-02-03,52.6,440,0.3,
007,OS,2023-02-10,1980-02-03,51.0,460,0.3,
7,OD,2023-01-10,1980-02-03,50.0,480,0.8,2023-03-01
7,OD,2024-01-10,1980-02-03,54.0,480,0.8,
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS, encoding="utf-8")
    return tmp_path / "visits.csv"


def follow(paths, **options):
    return kerato.follow_up(paths, **{"device": "pentacam", "today": "2024-03-01", **options})


def test_the_command_gives_the_designs_json(run_kerato, table):
    done = run_kerato("follow-up", table, "--device", "pentacam", "--today", "2024-03-01", "--json")
    keys = ("patient", "eye", "verdict", "kmax_change_d", "limit_d", "next_visit", "overdue")
    assert [[eye[key] for key in keys] for eye in json.loads(done.stdout)] == [
        ["007", "OS", "progressing", 1.6, 1.42, "2024-02-10", True],
        ["7", "OD", "undetermined", None, None, "2024-07-10", False],
        ["<b>#calm", "OD", "stable", 0.2, 1.42, "2025-01-10", False],
    ]
    assert done.returncode == 0 and "1980" not in done.stdout


def test_a_long_list_is_the_same_json(run_kerato, tmp_path):
    kerato.simulate_visits(tmp_path / "visits.csv", patients=260, visits=2)
    printed = run_kerato("follow-up", tmp_path / "visits.csv", "--json").stdout
    assert json.loads(printed) == json.loads(to_json_text(kerato.follow_up(tmp_path / "visits.csv")))


def test_a_file_that_fails_costs_only_itself(run_kerato, table, tmp_path):
    (tmp_path / "empty.csv").touch()
    options = "--device", "pentacam", "--today", "2024-03-01", "--routine-months", 18
    done = run_kerato("follow-up", table, tmp_path / "empty.csv", *options)
    assert done.returncode == 1 and "empty.csv" in done.stderr
    assert "007 OS: Progressing. Next visit 10 Feb 2024, OVERDUE\n  Kmax +1.6 D in 11 months" in done.stdout
    assert "Next visit 10 Jul 2025" in done.stdout and "Before cross-linking" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": None}, "Name the device"),
        ({"patient": "07"}, "No visit has the patient id '07'"),
        ({"today": "03/04/2024"}, "--today"),
        ({"report": "report.docx"}, "must end in"),
        ({"limits": LIMITS, "device": "ms39"}, "limits are for the Pentacam"),
        ({"limits": "absent.json"}, "absent.json"),
        ({"model": "emklas-demo"}, "predicts no progression"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(kerato.KeratoError, match=message):
        follow(table, **options)


def test_a_clinics_limits_and_a_clinical_table_change_the_verdict(table, tmp_path):
    (eye,) = follow(table, patient="007", limits=LIMITS)
    assert eye.limit_d == 0.9 and "Thinnest −20 µm in 11 months; noise limit 12 µm." in eye.reasons[1].text
    (tmp_path / "notes.csv").write_text("patient,eye,cxl_date\n007,OS,2023-12-01\n", encoding="utf-8")
    assert follow(table, patient="007", clinical=tmp_path / "notes.csv")[0].verdict == "undetermined"


def test_an_unreadable_row_is_told_with_its_eye_and_keeps_its_treatment(table):
    table.write_text(VISITS + "007,OS,2024-02-20,1980-02-03,5260,440,0.3,2024-01-20\n", encoding="utf-8")
    (eye,) = follow(table, patient="007")
    assert eye.verdict == "undetermined"
    assert any("row 8" in reason.text and "5260" in reason.text for reason in eye.reasons)
    assert eye.left_out[-1].reason.code == "unread_row"


def test_pentacam_summary_files_are_joined(tmp_path):
    head = "Last Name:;First Name:;Pat-ID:;D.o.Birth:;Exam Date:;Exam Time:;Exam Eye:;Status;Error;"
    rows = [f"Doe;Jo;12;23.02.1980;20.01.{year};09:00:00;Right;OK;0;" for year in (2023, 2024)]
    for name, header, values in [("INDEX", "K Max (Front):", ("50,1", "50,3")), ("SUMMARY", "K2 F (D):", (46, 48))]:
        lines = [head + header, *(f"{row}{value}" for row, value in zip(rows, values, strict=True))]
        (tmp_path / f"{name}-LOAD.CSV").write_text("\n".join([*lines, lines[-1]]), encoding="cp1252")
    (eye,) = follow(tmp_path, device=None)
    assert (eye.verdict, eye.kmax_change_d, eye.reasons[0].code) == ("possible", 0.2, "other_measure")


def test_a_folder_of_scans_gives_verdicts_and_difference_maps(tmp_path):
    kerato.simulate_scans(tmp_path / "scans", patients=1, visits=2, jobs=1)
    found = kerato.follow_up(tmp_path / "scans", report=tmp_path / "report.html", jobs=1)
    scans = kerato.analyze(tmp_path / "scans", jobs=1)
    assert len(found) == 2 and not found.failures
    for eye in found:
        before, after = sorted((scan.date, scan.measures["kmax_d"]) for scan in scans if scan.eye is eye.eye)
        assert eye.kmax_change_d == pytest.approx(after[1] - before[1])
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("Change in axial curvature") == 2
    assert "_ELE" not in to_json_text(found)  # file names hold patients' names


def test_real_scans_of_different_people_never_form_a_series(shared_data):
    found = kerato.follow_up([shared_data / "pentacam" / version for version in ("v1.16", "v1.21")], jobs=1)
    assert [eye.verdict for eye in found] == ["undetermined"] * 6


def test_the_reports_keep_each_eye_on_its_side_and_users_text_as_text(table, tmp_path):
    follow(table, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;#calm" in page and "<b>#calm" not in page
    section = page.partition('<section id="patient-1">')[2]
    places = [section.index(text) for text in ("Right eye (OD)", "not measured", "Left eye (OS)", "Progressing")]
    assert places == sorted(places) and "C2 D2" in section

    follow(table, report=tmp_path / "report.pdf")
    pages = [page.extract_text() for page in PdfReader(io.BytesIO((tmp_path / "report.pdf").read_bytes())).pages]
    assert len(pages) == 4 and "Kmax +1.6 D in 11 months" in pages[1] and "<b>#calm" in pages[3]
    with pytest.raises(kerato.KeratoError, match="already exists"):
        follow(table, report=tmp_path / "report.pdf")


def test_a_high_predicted_risk_shortens_the_next_visit(tmp_path):
    kerato.simulate_visits(tmp_path / "visits.csv", patients=40, visits=3, seed=4)
    plain = {(eye.patient, eye.eye): eye for eye in kerato.follow_up(tmp_path / "visits.csv")}
    scored = kerato.follow_up(tmp_path / "visits.csv", model="progression-demo")
    for eye in scored:
        usual = plain[eye.patient, eye.eye]
        high = eye.risk and eye.risk.high
        assert (eye.verdict, eye.interval_months) == (usual.verdict, min(usual.interval_months, 3 if high else 12))
        assert not (eye.treatments and eye.risk)
    assert any(eye.urgency is Urgency.HIGH_RISK for eye in scored)


def test_a_simulated_model_never_scores_a_real_eye(table):
    (eye,) = follow(table, patient="007", model="progression-demo")
    assert eye.risk is None and any("never scores a real eye" in reason.text for reason in eye.reasons)


def test_the_study_recovers_the_simulators_noise_and_follow_up_uses_it(run_kerato, tmp_path):
    visits, out = tmp_path / "visits.csv", tmp_path / "out"
    kerato.simulate_visits(visits, device="ms39", patients=150, visits=2, repeats=3, seed=1)
    done = run_kerato("study", "repeatability", visits, "--device", "ms39", "--out", out)
    assert done.returncode == 0 and "Kmax up to 48 D" in done.stdout
    bands = json.loads((out / "results.json").read_bytes())["measures"][0]["bands"]
    for band, published in zip(bands, (0.5, 0.6, 0.8, 1.5), strict=True):
        assert band["limit"]["low"] < published < band["limit"]["high"]
    assert pd.read_csv(out / "repeatability.csv")["Limit"][0] == pytest.approx(bands[0]["limit"]["value"])
    used = {eye.limit_d for eye in kerato.follow_up(visits, limits=out / "limits.json")} - {None}
    assert used == {band["limit"]["value"] for band in bands}


def test_the_study_takes_measures_and_bands_of_ones_own(tmp_path):
    kerato.simulate_visits(tmp_path / "visits.csv", patients=30, visits=1, repeats=2)
    study = {"device": "pentacam", "out": tmp_path / "out"}
    with pytest.raises(kerato.KeratoError, match="rising values"):
        kerato.study_repeatability(tmp_path / "visits.csv", bands="53,48", **study)
    assert not (tmp_path / "out").exists()
    done = kerato.study_repeatability(tmp_path / "visits.csv", measures="thinnest, K2", bands="none", **study)
    assert {name: len(bands) for name, bands in done.result.limits.measures.items()} == {"thinnest_um": 1, "k2_d": 1}
