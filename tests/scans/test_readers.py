import datetime
import re

import numpy as np
import pytest
from pytest import approx

from kerato.assessment.scans import assess
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import SIMULATED_MARK, ScanFile
from kerato.readers.scans import MAX_FILE_BYTES, Exam, find_exams, group_exams, is_scan, read_exam
from tests.scans.exports import assessed, codes, conic, edited, ele_file, read


@pytest.mark.parametrize("step", [0.1, 0.2])
@pytest.mark.parametrize("newer", [False, True])
def test_spacing_and_dialect_come_from_the_file(step, newer):
    eye = assessed(ele_file(step=step, newer=newer))
    assert [eye.computed[name] for name in ("k1_d", "k2_d", "kmax_d")] == approx([43.27] * 3, abs=0.05)
    assert eye.computed["thinnest_um"] == approx(540, abs=0.5)
    assert (eye.date, eye.sex, eye.flagged, eye.simulated) == (datetime.date(2018, 12, 24), None, False, False)


def test_the_eye_is_never_guessed(cone_files):
    for file in (ele_file(Eye="", name="Doe_J_OD_24122018_1527_ELE.CSV"), *cone_files["sirius"]):
        with pytest.raises(KeratoError, match="does not say which eye"):
            assessed(file)
        assert assessed(file, eye=Eye.OS).eye is Eye.OS
    with pytest.raises(KeratoError, match="'OU'"):
        read(ele_file(Eye="OU"))
    misnamed = read(ele_file(Eye="OS", name="Doe_J_OD_24122018_1527_ELE.CSV"))
    assert misnamed.eye is Eye.OS and "name_disagrees" in codes(misnamed.notes)


@pytest.mark.parametrize(
    ("trailer", "name", "order", "month"),
    [
        ({}, "x.csv", None, None),
        ({}, "x.csv", "mdy", 3),
        ({"DateOfBirth": "25/12/1990"}, "x.csv", None, 4),
        ({"File Date": "12/25/2024"}, "x.csv", None, 3),
        ({}, "Doe_J_OD_04032024_1527_ELE.CSV", None, 3),
        ({}, "Doe_J_OD_03042024_1527_ELE.CSV", None, 4),
    ],
)
def test_day_and_month_are_told_apart_by_evidence(trailer, name, order, month):
    scan = read(ele_file(step=0.2, name=name, Date="03/04/2024", **trailer), date_order=order)
    assert (scan.date and scan.date.month) == month
    assert ("ambiguous_date" in codes(scan.notes)) == (month is None)


def test_impossible_and_disagreeing_device_values_are_named():
    eye = assessed(ele_file(**{"K Max (Front)": 4725, "Pachy Min": 480}))
    assert eye.origins["kmax_d"] == "computed" and {"impossible_value", "device_disagrees"} <= codes(eye.warnings)


def test_a_damaged_or_foreign_sibling_is_named_and_costs_nothing(cone_files):
    ele, cur, pac = cone_files["pentacam"]
    whole = read(pac, cur, ele)
    assert (whole.files, whole.damaged, whole.notes) == ((ele.name, cur.name, pac.name), (), ())
    for sibling, why in (
        (edited(cur, lambda text: text.replace("Eye;OS", "Eye;OD")), "'Eye' differs"),
        (ScanFile(pac.name, pac.content[:20_000]), "cut short"),
        (ScanFile(pac.name, b""), "empty"),
    ):
        scan = read(ele, sibling)
        ((name, refusal),) = scan.damaged
        assert name == sibling.name and refusal.startswith(name) and why in refusal
        assert [note.code for note in scan.notes] == ["sibling_unused"] and name not in scan.notes[0].text
        assert scan.eye is Eye.OS and np.array_equal(scan.back_mm, whole.back_mm, equal_nan=True)
    with pytest.raises(KeratoError, match=r"ELE.CSV: the file is cut short"):
        read(ScanFile(ele.name, ele.content[:20_000]), cur, pac)
    with pytest.raises(KeratoError, match="holds no heights"):
        read(ScanFile(ele.name, cur.content))


def test_joined_exports_are_not_mixed():
    first, last = ele_file(step=0.2, newer=True), ele_file(conic(7.0), step=0.2, Eye="OS")
    eye = assessed(ScanFile("both.csv", first.content + last.content))
    assert (eye.eye, eye.computed["k1_d"]) == ("OS", approx(337.5 / 7, abs=0.05))
    assert "several_exams" in codes(eye.warnings)


def only_the_eye(file, name=None):
    return edited(file, lambda text: text[: text.index("[SYSTEM]")] + "[PATIENT]\nEye;OS", name)


def test_a_trailer_with_only_the_eye_is_enough(cone_files):
    ele, _, pac = cone_files["pentacam"]
    whole, alone = assessed(ele), assessed(only_the_eye(ele, "renamed"))
    assert alone.computed["kmax_d"] == whole.computed["kmax_d"] and (alone.date, alone.flagged) == (None, None)
    assert alone.computed["thinnest_um"] is None and {"ends_early", "back_not_placed"} <= codes(alone.warnings)
    with_pac = assessed(only_the_eye(ele), only_the_eye(pac))
    assert with_pac.computed["thinnest_um"] == approx(whole.computed["thinnest_um"], abs=0.01)
    assert (with_pac.date, with_pac.time) == (whole.date, whole.time)  # from the file's name


@pytest.mark.parametrize("end", ["PatientID;00", "Cornea Front Axis;1", "K Max (Front);5"])
def test_half_a_value_is_never_read(cone_files, end):
    with pytest.raises(KeratoError, match="cut short"):
        read(edited(cone_files["pentacam"][0], lambda text: text[: text.index(end[:-1])] + end))


@pytest.mark.parametrize(("ring", "off_mm"), [(2, 0.01), (9, 0.002), (9, -0.2), (17, 0.02)])
def test_a_stray_phoenix_ring_is_left_out(cone_files, ring, off_mm):
    def corrupt(text):
        lines = text.splitlines()
        at = next(at for at, line in enumerate(lines) if line.startswith("ElevationAnterior")) + 1 + ring
        lines[at] = ";".join(str(float(cell) + off_mm) for cell in lines[at].split(";") if cell)
        return "\n".join(lines)

    clean, damaged = assessed(*cone_files["ms39"]), assessed(edited(cone_files["ms39"][0], corrupt))
    assert codes(damaged.warnings) - codes(clean.warnings) == {"stray_ring"}
    assert damaged.computed["kmax_d"] == approx(clean.computed["kmax_d"], abs=0.02)


def test_paths_are_grouped_into_exams(tmp_path, cone_files):
    (tmp_path / "deeper").mkdir()
    for file in cone_files["pentacam"]:
        (tmp_path / file.name).write_bytes(file.content)
        (tmp_path / file.name.replace(".CSV", " (2).csv")).write_bytes(file.content)
    (tmp_path / "deeper/no suffix").write_bytes(cone_files["ms39"][0].content)
    (tmp_path / "visits.csv").write_text("patient;eye;kmax\nA;OD;47,5\n", encoding="utf-8")
    found = find_exams([tmp_path, tmp_path / "deeper/../deeper"])
    assert [len(exam.files) for exam in found.exams] == [3, 3, 1] and found.others == (tmp_path / "visits.csv",)
    (exam,) = find_exams([tmp_path / cone_files["pentacam"][2].name]).exams
    assert list(exam.files) == [str(tmp_path / file.name) for file in cone_files["pentacam"]]
    with pytest.raises(KeratoError, match="no such file"):
        find_exams([tmp_path / "absent"])


def test_uploads_with_one_name_stay_two_exams():
    files = [ele_file(step=0.2, name="a_ELE.CSV", Eye=eye) for eye in ("OD", "OS")]
    assert [read_exam(exam).eye for exam in group_exams(files).exams] == ["OD", "OS"]


def test_scans_are_told_from_tables_by_content(cone_files):
    assert all(is_scan(ScanFile("x", file.content)) for files in cone_files.values() for file in files)
    wide = ",".join(map(str, range(300)))
    for text in ("", "Exam_Eye;Kmax\nOD;50\n", f"{wide}\n{wide}\n", "FRONT;BACK\n1;2\n"):
        assert not is_scan(ScanFile("x.csv", text.encode()))


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 9, "binary"),
        (b"PK\x03\x04\0", "Save the sheet as CSV"),
        (b"patient,kmax\nA,50\n", "not a Pentacam map file"),
        (b"1" * (MAX_FILE_BYTES + 1), "over 16 MB"),
        (b"1\n" * 50_000, "more lines"),
    ],
    ids=["empty", "binary", "workbook", "foreign", "huge", "long"],
)
def test_other_files_are_refused_by_name(content, why):
    with pytest.raises(KeratoError, match=f"odd.csv.*{why}"):
        read_exam(Exam("odd.csv", (ScanFile("odd.csv", content),)))


@pytest.mark.parametrize("device", ["pentacam", "sirius", "ms39"])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.97])
def test_truncated_files_are_refused(cone_files, device, share):
    file = cone_files[device][0]
    with pytest.raises(KeratoError, match="cut short"):
        read(ScanFile(file.name, file.content[: int(share * len(file.content))]))


def test_a_bad_cell_is_located():
    with pytest.raises(KeratoError, match=r"scan.csv, row \d+, column '\d+', value '#VALUE!': this is not a number"):
        read(edited(ele_file(step=0.2), lambda text: text.replace(";64;", ";#VALUE!;").replace(";66;", ";#VALUE!;")))


def padded(text):
    return "\n".join(line + ";" * (300 - line.count(";")) for line in text.splitlines())


RESAVED = {
    "commas": lambda text: text.replace(";", ","),
    "tabs": lambda text: text.replace(";", "\t"),
    "decimal commas": lambda text: text.replace(".", ","),
    "quoted": lambda text: "\n".join('"' + line.replace(";", '";"') + '"' for line in text.splitlines()),
    "padded": padded,
    "title and empty rows": lambda text: "Exported for review\n\n" + text.replace("\r\n", "\r\r"),
    "upper case": str.upper,
}


@pytest.mark.parametrize("device", ["pentacam", "sirius", "ms39"])
@pytest.mark.parametrize("change", RESAVED)
def test_resaved_files_read_the_same(cone_files, device, change):
    file = cone_files[device][0]
    clean, resaved = read(file), read(edited(file, RESAVED[change]))
    np.testing.assert_array_equal(resaved.back_mm, clean.back_mm)
    for part in ("device", "eye", "patient", "date", "stated", "simulated"):
        assert getattr(resaved, part) == getattr(clean, part)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_ms39_header_and_titles(cone_files, encoding):
    text = cone_files["ms39"][0].content.decode().replace("[um]", "[µm]").replace("Epitelial", "Epithelial")
    text = text.replace("PupilCX", "SimKKf;7.5\r\nSimKKs;7.0\r\nSimKAxf;20\r\nPupilCX").replace("Zzsurname", "Müller")
    scan = read(ScanFile("x", text.encode(encoding)))
    assert (scan.device, scan.eye, scan.patient, scan.sex, scan.identity.last_name) == (
        "ms39",
        "OS",
        "007",
        "f",
        "Müller",
    )
    assert (scan.stated["k1_d"], scan.stated["flat_axis_deg"]) == (45, 20)
    assert assess(scan).computed["epithelium_central_um"] == approx(53, abs=3)


def changed_map(file, title, change):
    def rewrite(text):
        lines = text.splitlines()
        start = next(at for at, line in enumerate(lines) if line.startswith(title)) + 1
        values = np.loadtxt(lines[start : start + 31], delimiter=";")
        values = np.where(values == -1000, -1000, change(values))
        lines[start : start + 31] = [";".join(map(str, row)) for row in values]
        return "\n".join(lines)

    return edited(file, rewrite)


@pytest.mark.parametrize(
    ("title", "change"),
    [
        ("CornealThickness", lambda values: values + 10),
        ("CornealThickness", lambda values: values[:, ::-1]),
        ("ElevationPosterior", lambda values: values + 0.05),
    ],
)
def test_phoenix_refuses_heights_that_miss_its_thickness(cone_files, title, change):
    with pytest.raises(KeratoError, match="differs from the file's CornealThickness"):
        read(changed_map(cone_files["sirius"][0], title, change))


def test_phoenix_heights_may_fall_outwards(cone_files):
    file = cone_files["sirius"][0]
    turned = changed_map(changed_map(file, "ElevationAnterior", np.negative), "ElevationPosterior", np.negative)
    np.testing.assert_array_equal(read(turned).back_mm, read(file).back_mm)


def test_sirius_maps_are_found_by_order_when_the_titles_are_unknown(cone_files):
    file = cone_files["sirius"][0]
    untitled = edited(file, lambda text: re.sub(r"(?m)^[A-Z]\w+", "Mappa", text).replace(SIMULATED_MARK, ""))
    np.testing.assert_array_equal(read(untitled).front_mm, read(file).front_mm)
    assert not read(untitled).simulated
    partly = edited(file, lambda text: text.replace("CornealThickness", "Pachymetry"))
    np.testing.assert_array_equal(read(partly).back_mm, read(file).back_mm)


def test_a_thousands_mark_does_not_turn_missing_cells_into_heights(cone_files):
    file = cone_files["sirius"][0]
    marked = edited(file, lambda text: text.replace("-1000", "-1,000"))
    assert marked != file
    np.testing.assert_array_equal(read(marked).front_mm, read(file).front_mm)
