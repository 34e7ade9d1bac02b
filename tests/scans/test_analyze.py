"""The command and its function, as users call them."""

import csv
import datetime
import hashlib
import json
import re
import subprocess
import sys

import pytest
import trimesh
from pytest import approx

import kerato
from kerato.cli.scan_summary import show_assessments
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.plain import to_plain
from kerato.domain.scan import Identity, ScanFile
from kerato.readers.scans.names import nameless_path
from kerato.readers.tables.visits import read_visits
from kerato.simulate.corneas import CorneaShape, with_kmax
from kerato.simulate.exports import Sitting, export_files
from tests.scans.exports import codes, ele_file

KEYS = {
    "source",
    "patient",
    "date",
    "device",
    "eye",
    "computed",
    "measures",
    "origins",
    "screening",
    "grades",
    "scores",
}


def save(folder, files):
    folder.mkdir(exist_ok=True)
    for file in files:
        (folder / file.name).write_bytes(file.content)
    return folder / files[0].name


@pytest.fixture(scope="module")
def one(tmp_path_factory, cone_files):
    return save(tmp_path_factory.mktemp("one"), cone_files["pentacam"])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    for eye, shape in ((Eye.OD, with_kmax(CorneaShape(), 44)), (Eye.OS, with_kmax(CorneaShape(), 52))):
        save(folder, export_files(shape, "pentacam", Sitting(eye, "P1")))
    return folder


def test_json_has_the_contract_and_no_identity(one, run_kerato):
    done = run_kerato("analyze", one, "--json", "--cdva", "6/9", "--model", "orbscan-screening")
    (eye,) = json.loads(done.stdout)
    assert done.returncode == 0 and KEYS | {"warnings"} <= eye.keys()
    assert (eye["patient"], eye["date"], eye["device"], eye["eye"]) == ("007", "2024-04-03", "pentacam", "OS")
    assert [eye["measures"][name] for name in ("age_years", "sex", "cdva_decimal")] == [23.0, "f", approx(2 / 3)]
    assert eye["grades"]["retics"] == "II" and eye["grades"]["abcd"].keys() == set("abcd")
    assert eye["scores"][0]["probabilities"] is None and "Pentacam" in eye["scores"][0]["reason"]["text"]
    assert eye["computed"]["epithelium_min_um"] is None and eye["missing"]["epithelium_min_um"]["text"]
    assert "Zz" not in done.stdout and "2001-03" not in done.stdout


def test_a_model_scores_the_eyes_that_its_card_allows(tmp_path, cone_files):
    file = save(tmp_path, cone_files["sirius"])
    (eye,) = kerato.analyze(file, eye="OS", age=30, sex="m", cdva=0.8, model="emklas-demo")
    assert sum(eye.scores[0].probabilities.values()) == approx(1) and eye.scores[0].probabilities["healthy"] < 0.5


def test_each_scan_keeps_its_own_eye_in_any_order(pair):
    files = sorted(pair.glob("*ELE*"))
    for paths in (files, files[::-1]):
        assert {eye.eye: eye.measures["kmax_d"] for eye in kerato.analyze(paths)} == {"OD": 44, "OS": 52}


def test_fellow_eye_sign_needs_a_shared_id(pair, tmp_path, cone):
    assert "fellow_eye" in codes(kerato.analyze(pair)[0].screening.signs)
    assert kerato.analyze(sorted(pair.glob("*OD*"))[0])[0].screening.result == "no_signs"
    save(tmp_path, [ele_file(name="a.csv"), ele_file(cone.front_mm, cone.back_mm, name="b.csv", Eye="OS")])
    assert [eye.screening.result for eye in kerato.analyze(tmp_path)] == ["no_signs", "keratoconus_pattern"]


def test_clinical_values_stay_with_their_own_eye(pair, tmp_path):
    clinical = tmp_path / "clinical.csv"
    clinical.write_text("patient;eye;cdva_decimal;surgery\nP1;OS;0,3;rings\nP1;OD;1,0;\nP2;OD;1;\n", encoding="utf-8")
    right, left = analysis = kerato.analyze(pair, clinical=clinical)
    assert (right.measures["cdva_decimal"], left.measures["cdva_decimal"]) == (1, 0.3)
    assert (left.screening.result, left.grades.abcd.c, left.measures["kmax_d"]) == (None, None, 52)
    assert codes(analysis.notes) == {"clinical_rows_unmatched"}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"eye": "OD"}, "the eye is OS, but OD was given"),
        ({"device": "sirius"}, "the device is pentacam"),
        ({"sex": "m"}, "the sex is f"),
        ({"age": 60}, "the age by the date of birth"),
        ({"age": float("nan")}, "must be from 0 to 120"),
        ({"cdva": "1", "logmar": 0}, "Keep one"),
        ({"cdva": "20"}, "not a possible acuity"),
        ({"report": "report.docx"}, "must end in"),
    ],
)
def test_contradictions_are_refused(one, options, why):
    with pytest.raises(KeratoError, match=why):
        kerato.analyze(one, **options)


@pytest.mark.parametrize(
    "option", [{"eye": "OD"}, {"age": 0}, {"sex": "f"}, {"cdva": 1}, {"logmar": 0}, {"mesh": "x.stl"}]
)
def test_options_about_one_eye_are_refused_for_a_batch(pair, option):
    with pytest.raises(KeratoError, match="one eye only"):
        kerato.analyze(pair, **option)


def test_bad_files_are_each_named_once_and_the_rest_go_on(tmp_path, cone_files, run_kerato):
    good = save(tmp_path, cone_files["pentacam"])
    bad = {
        "cut_ELE.CSV": good.read_bytes()[:50_000],
        "empty.csv": b"",
        "binary.csv": bytes(99),
        "foreign.csv": b"a,b\n",
    }
    for name, content in {**bad, "photo.png": b"\x89PNG\0"}.items():
        (tmp_path / name).write_bytes(content)
    done = run_kerato("analyze", tmp_path)
    assert done.returncode == 1 and "Keratoconus pattern" in done.stdout and "simulated" in done.stdout
    assert [done.stderr.count(name) for name in (*bad, "photo.png")] == [1] * 5
    done = run_kerato("analyze", tmp_path / "photo.png", "--json")
    assert (done.returncode, done.stdout) == (2, "")


def test_the_summary_says_when_an_eye_is_absent(one, pair, capsys):
    show_assessments(kerato.analyze([one, pair]).assessments)
    absent = [line for line in capsys.readouterr().out.splitlines() if line.endswith(": not measured.")]
    assert absent == ["OD (right eye), patient 007: not measured."]


def test_a_damaged_sibling_fails_alone(tmp_path, cone_files):
    ele, cur, pac = cone_files["pentacam"]
    save(tmp_path, [ele, ScanFile(cur.name, cur.content[:9000]), pac])
    analysis = kerato.analyze(tmp_path)
    assert len(analysis) == 1 and [failure.source for failure in analysis.failures] == [str(tmp_path / cur.name)]


def test_a_trio_that_lost_its_suffixes_is_one_scan(tmp_path, cone, cone_files):
    _, foreign, _ = export_files(cone, "pentacam", Sitting(Eye.OD, "other"))
    save(tmp_path, [ScanFile(f"{at}.csv", file.content) for at, file in enumerate([*cone_files["pentacam"], foreign])])
    analysis = kerato.analyze(tmp_path)
    assert len(analysis) == 1 and [failure.source for failure in analysis.failures] == [str(tmp_path / "3.csv")]


def test_a_rearranged_folder_gives_each_exam_and_names_its_copies(tmp_path, cone_files):
    ele, cur, pac = cone_files["pentacam"]
    save(tmp_path / "a", [ScanFile(ele.name.lower(), ele.content), cur])
    save(tmp_path / "thickness", [pac])
    save(tmp_path / ".trash", [ele])
    assert len(kerato.analyze(tmp_path / "a" / cur.name)[0].files) == 2
    analysis = kerato.analyze(tmp_path)
    assert (len(analysis), analysis.failures, codes(analysis.notes)) == (1, (), {"not_a_scan"})
    save(tmp_path / "backup", [ele])
    analysis = kerato.analyze(tmp_path)
    assert len(analysis) == 2 and "1 repeated export" in analysis.notes[-1].text


def test_the_eye_option_is_suggested_only_where_it_works(tmp_path, cone_files):
    path = save(tmp_path, [ScanFile(name, cone_files["sirius"][0].content) for name in ("a.csv", "b.csv")])
    with pytest.raises(KeratoError, match="--eye OD"):
        kerato.analyze(path)
    for command in (kerato.analyze, kerato.follow_up):
        with pytest.raises(KeratoError, match="--clinical") as refusal:
            command(tmp_path)
        assert "--eye" not in str(refusal.value)


def test_json_and_tables_hold_no_name_yet_lead_to_the_file(tmp_path):
    file = ele_file(name="Zzdoe_Jo_OS_24122018_1527_ELE.CSV", LastName="Zzdoe", FirstName="Jo", Time="Zzdoe")
    path = save(tmp_path / "ZZDOE, Jo", [file, ScanFile(file.name.replace("ELE", "CUR"), b"")])
    table, tag = tmp_path / "out.csv", f"anon-{hashlib.sha256(file.content).hexdigest()[:12]}"
    (eye,) = kerato.analyze(path, table=table)
    plain = to_plain(eye)
    assert eye.source == str(path) and plain["source"] == str(tmp_path / tag / f"{tag}_OS_24122018_1527_ELE.CSV")
    assert len(plain["warnings"]) == 3
    assert "zzdoe" not in f"{plain}{table.read_text(encoding='utf-8')}{eye.to_visit().source}".lower()
    assert to_plain(kerato.analyze(path, full_paths=True))[0]["source"] == str(path)
    for name in (file.name, plain["source"]):
        table.write_text(f'file,cdva_decimal\n"{name}",0.5\n', encoding="utf-8")
        assert kerato.analyze(path, clinical=table)[0].measures["cdva_decimal"] == 0.5


@pytest.mark.parametrize(
    ("last", "first", "path", "shown"),
    [
        ("van der Berg", "Anne-Marie", "de/van_der_Berg_Anne-Marie_OD_1.csv", "de/*_OD_1.csv"),
        ("O'Brien", "Al", r"C:\OBrienAl\2024\aobrien2.csv", r"C:\*\2024\*2.csv"),
        ("Müller", "José", "MUELLER/Mu\u0308ller_Jose_OS.csv", "*/*_OS.csv"),
        ("Li", "D", "D:/Li/list.csv", "D:/*/list.csv"),
        ("????", "??", "база/Иванов_Ян_OD_01022024_0930_ELE.CSV", "база/*_OD_01022024_0930_ELE.CSV"),
        ("Müller", "Ann", "annual/córnea_OD.csv", None),
        ("ANON", "CXL", "ANON_CXL_OS.csv", None),
        ("KC", None, "KC_OS.csv", None),  # the id
        (None, None, "Doe_Jo_OS.csv", None),
    ],
)
def test_only_the_name_leaves_a_path(last, first, path, shown):
    nameless = nameless_path(path, Identity(last, first), "KC", b"")
    assert (nameless and nameless.replace("anon-e3b0c44298fc", "*")) == shown


def test_a_spooled_batch_equals_one_in_memory(tmp_path, pair, cone_files, monkeypatch):
    """The fellow eye, the order of a date and a stray CUR file's exam all come after the scan that needs them."""
    monkeypatch.setattr("kerato.api.analyze.MOST_IN_REPORT", 1)
    ele, cur, _ = cone_files["pentacam"]
    dated = [ele_file(step=0.2, name=f"{at}.csv", Date=day) for at, day in enumerate(["03/04/2024", "30/04/2024"])]
    save(tmp_path / "a", [cur, *dated, ScanFile("bad.csv", b"")])
    save(tmp_path / "b", [ScanFile("Zzsurname_é.csv", ele.content)])
    results = {}
    for spool in (False, True):
        table = tmp_path / "out" / "eyes.csv"
        analysis = kerato.analyze([tmp_path / "a", pair, tmp_path / "b"], spool=spool, table=table, force=True)
        results[spool] = list(analysis), to_plain(analysis), analysis.failures, table.read_bytes()
    assert results[True] == results[False] and not isinstance(analysis.assessments, tuple)
    assert analysis[0].date.month == 4 and "fellow_eye" in codes(analysis[2].screening.signs)
    assert [eye.eye for eye in analysis[-2:]] == ["OS", "OS"] and len(analysis.failures) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_that_is_not_utf8_reaches_every_output(tmp_path, monkeypatch):
    path = save(tmp_path, [ele_file(step=0.2, name="ojo \udcf1.csv")])
    kerato.analyze(path, report=tmp_path / "eye.html")
    monkeypatch.setattr("kerato.api.analyze.MOST_IN_REPORT", 0)
    assert kerato.analyze(path, spool=True, table=tmp_path / "eye.csv")[0].source == str(path)
    assert all("ojo \ufffd.csv" in (tmp_path / name).read_text(encoding="utf-8") for name in ("eye.html", "eye.csv"))


def test_a_phoenix_header_does_not_name_the_device(tmp_path, cone_files):
    text = cone_files["ms39"][0].content.decode()
    without = re.sub(r"(ElevationStromal|StromalThickness|EpitelialThickness).*\n(.*\n){31}", "", text)
    path = save(tmp_path, [ScanFile("eye.csv", without.encode())])
    (eye,) = kerato.analyze(path, model="emklas-demo", cdva=0.8)
    assert eye.device == "phoenix" and "unknown_device" in codes(eye.warnings) and not eye.scores[0].probabilities
    for device in ("sirius", "ms39"):
        (eye,) = kerato.analyze(path, device=device)
        assert eye.device == device and "unknown_device" not in codes(eye.warnings)
    with pytest.raises(KeratoError, match="pentacam was given"):
        kerato.analyze(path, device="pentacam")


def test_outputs(one, tmp_path):
    outputs = {"mesh": tmp_path / "eye.stl", "table": tmp_path / "eye.csv", "report": tmp_path / "eye.html"}
    (eye,) = kerato.analyze(one, logmar=0.2, **outputs)
    mesh = trimesh.load(outputs["mesh"])
    assert mesh.is_watertight and mesh.volume == approx(eye.computed["volume_mm3"], rel=1e-3)
    assert f"{eye.measures['kmax_d']:.2f}" in outputs["report"].read_text(encoding="utf-8")
    (row,), visit = read_visits(outputs["table"]).visits, eye.to_visit()
    assert row.measures == approx(visit.measures) and row.computed == visit.computed
    assert (row.patient, row.eye, row.date, row.simulated) == ("007", "OS", datetime.date(2024, 4, 3), True)
    assert "volume_mm3" in visit.computed and "kmax_d" not in visit.computed
    with pytest.raises(KeratoError, match="already exists"):
        kerato.analyze(one, table=outputs["table"])
    with pytest.raises(KeratoError, match="would replace an input"):
        kerato.analyze(one, table=one, force=True)


def test_labels_follow_their_scans_into_the_table(pair, tmp_path):
    clinical, table = tmp_path / "labels.csv", tmp_path / "out.csv"
    clinical.write_text("patient,eye,stage by us\nP1,OS,mild\nP1,OD,healthy\n", encoding="utf-8")
    kerato.analyze(pair, clinical=clinical, table=table)
    rows = csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())
    assert [(row["eye"], row["stage by us"]) for row in rows] == [("OD", "healthy"), ("OS", "mild")]


@pytest.mark.parametrize(
    ("others", "month"), [(["30/04/2024"], 4), (["04/30/2024"], 3), (["30/04/2024", "04/30/2024"], None)]
)
def test_a_folder_settles_the_order_of_day_and_month(tmp_path, others, month):
    dates = ["03/04/2024", *others]
    save(tmp_path, [ele_file(step=0.2, name=f"{at}.csv", Date=date) for at, date in enumerate(dates)])
    date = kerato.analyze(tmp_path)[0].date
    assert (date and date.month) == month


def test_no_output_is_written_when_one_cannot_be_made(tmp_path):
    file = save(tmp_path, [ele_file(blank=lambda x, y: y > 2.5)])
    with pytest.raises(KeratoError, match="no mesh can be made"):
        kerato.analyze(file, mesh=tmp_path / "eye.stl", table=tmp_path / "eye.csv")
    assert list(tmp_path.iterdir()) == [file]


def test_a_cluster_gives_the_same_results(pair, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.chdir(pair)
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert to_plain(kerato.analyze(".", scheduler=cluster.scheduler_address)) == to_plain(kerato.analyze("."))


def test_analysis_loads_no_heavy_library(one):
    code = "import kerato, sys; kerato.analyze(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, one], capture_output=True, text=True, check=True).stdout
    assert {"django", "sklearn", "numba", "scipy", "pandas", "trimesh", "matplotlib"}.isdisjoint(loaded.split())
