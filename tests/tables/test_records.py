"""Visits, joined summary files and the clinical table."""

import datetime

import pytest

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical, Visit
from kerato.readers.tables.clinical import read_clinical
from kerato.readers.tables.visits import read_visits
from tests.tables.helpers import file

DAY = datetime.date(2024, 4, 30)
LEADING = "Last Name:;Pat-ID:;D.o.Birth:;Exam Date:;Exam Time:;Exam Eye:;"


def test_a_row_becomes_a_visit():
    text = "patient,eye,date,time,device,sex,kmax,K1,quality,diagnosis,surgery,scar,accepted,simulated,computed\n"
    text += "A,L,2024-04-30,9:05,MS-39,F,52,,Blinking!,Mild KC,ICRS,no,yes,1,kmax_d\n"
    assert read_visits(file(text)).visits == [
        Visit(
            source="eyes.csv, row 2",
            patient="A",
            eye=Eye.OS,
            date=DAY,
            device="ms39",
            measures={"kmax_d": 52},
            computed=frozenset(["kmax_d"]),
            time=datetime.time(9, 5),
            sex=Sex.FEMALE,
            flagged=True,
            accepted=True,
            clinical=Clinical(keratoconus=True, surgery="rings", scar=False),
            simulated=True,
        )
    ]


@pytest.mark.parametrize(
    ("headers", "cells", "clinical"),
    [
        ("CXL", "2024-04-30", Clinical(cxl_date=DAY)),
        ("surgery,surgery date", "CXL,2024-04-30", Clinical(cxl=True, cxl_date=DAY)),
        ("surgery,cxl", "None,no", Clinical(cxl=False)),
        ("surgery", "CXL + PRK", Clinical(surgery="laser")),
        ("diagnosis", "subclinical keratoconus", Clinical()),
        ("diagnosis", "Normal", Clinical(keratoconus=False)),
    ],
)
def test_clinical_columns(headers, cells, clinical):
    found = read_visits(file(f"patient,eye,date,kmax,{headers}\nA,OD,2025-01-01,50,{cells}\n"), device="sirius")
    assert found.visits[0].clinical == clinical


def test_a_row_that_is_left_out_keeps_its_treatment_and_a_bad_acuity_costs_no_visit():
    text = "patient,eye,date,kmax,cxl_date,CDVA\nA,OD,2025-01-01,4725,2024-04-30,\n"
    text += "A,,2025-02-01,50,,\nA,OD,2025-03-01,50,,06-Sep\n"
    found = read_visits(file(text), device="sirius")
    assert [visit.measures for visit in found.visits] == [{"kmax_d": 50}]
    assert (found.left_out[0].visit.clinical.cxl_date, found.left_out[0].visit.measures) == (DAY, {})
    assert (found.left_out[1].visit, found.left_out[1].patient) == (None, "A")
    assert found.table.blanked[0].value == "06-Sep"


def test_the_device_is_never_assumed():
    with pytest.raises(KeratoError, match="Name the device"):
        read_visits(file("patient,eye,date,kmax\nA,OD,2025-01-01,50\n"))
    mixed = file("patient,eye,date,kmax,device\nA,OD,2025-01-01,50,Sirius\nA,OS,2025-01-01,50,\n")
    with pytest.raises(KeratoError, match="row 2: the device is Sirius, but Pentacam is named"):
        read_visits(mixed, device="pentacam")
    assert [visit.device for visit in read_visits(mixed, device="pentacam", strict=False).visits] == [
        "sirius",
        "pentacam",
    ]


def test_a_number_for_quality_is_refused():
    with pytest.raises(KeratoError, match="quality=flagged"):
        read_visits(file("patient,eye,date,kmax,quality\nA,OD,2025-01-01,50,1\n"), device="sirius")


def test_summary_files_are_joined_and_repeats_merged():
    index = f"{LEADING}K Max (Front):;Error\n" + "X;1;;30/04/2024;09:05:00;Right;52.1;0\n" * 2
    index += "X;1;;30/04/2024;09:07:00;Right;52.4;0\nX;1;;03/05/2024;09:00:00;Left;5;0\n"
    index += "X;1;;30/04/2024;09:07:00;Right;52.9;0\n"
    index += "X;1;;03/05/2024;09:30:00;Left;47;0\n"
    bad = f"{LEADING}BAD D:;Error:\nX;1;;3/5/2024;9:30:00;Left;2,5;3\n"
    surfaces = f"{LEADING}Surface;K1 (D):\nX;1;;30/04/2024;09:05:00;Right;Back;-6\n"
    found = read_visits(
        [file(bad, "BADisplay-LOAD.CSV"), file(index, "INDEX-LOAD.CSV"), file(surfaces, "COR-PWR-LOAD.CSV")]
    )
    assert [(visit.source, visit.measures, visit.flagged) for visit in found.visits] == [
        ("BADisplay-LOAD.CSV, row 2", {"kmax_d": 47, "bad_d": 2.5}, True),
        ("INDEX-LOAD.CSV, row 2", {"kmax_d": 52.1}, False),
        ("INDEX-LOAD.CSV, row 4", {"kmax_d": 52.9}, False),
    ]
    assert found.left_out[0].text.startswith("INDEX-LOAD.CSV, row 5, column 'K Max (Front):'")
    assert {note.code for note in found.table.notes} == {"file_not_read", "lines_merged", "lines_differ"}
    assert len(found.table.rows) == 4


def test_other_tables_are_not_joined():
    with pytest.raises(KeratoError, match="one table at a time"):
        read_visits([file("patient,eye\nA,OD\n")] * 2)


def test_a_scan_is_found_by_its_file_name():
    book = read_clinical(
        file("file,patient,eye,date,CDVA,grade\nb\\Scan_ELE.CSV,A,OD,2024-04-30,6/12,mild\nlost.csv,B,OS,,,\n")
    )
    record = book.lookup(["scans/b/scan_CUR.csv"])
    assert (record.patient, record.eye, record.date, record.measures) == ("A", Eye.OD, DAY, {"cdva_decimal": 0.5})
    assert record.labels == {"grade": "mild"}
    assert book.lookup(["scans/c/scan_CUR.csv"]) is None
    assert "row 3" in book.unmatched()[0].text
    with pytest.raises(KeratoError, match="row 2: it gives this scan's eye as OD"):
        book.lookup(["b/scan_ELE.csv"], eye=Eye.OS)


def test_each_eye_and_day_keeps_its_own_acuity_and_history_carries_over():
    text = "patient,eye,date,cdva_decimal,sex,diagnosis,surgery\nA,OD,2024-04-30,1.0,f,keratoconus,LASIK\n"
    text += "A,OS,2024-04-30,0.3,,,\n"
    book = read_clinical(file(text))
    right, left = (book.lookup(patient="A", eye=eye, date=DAY) for eye in Eye)
    assert (right.measures, left.measures, left.sex) == ({"cdva_decimal": 1}, {"cdva_decimal": 0.3}, Sex.FEMALE)
    assert left.clinical == Clinical(fellow_keratoconus=True)
    later = book.apply(Visit("scan", "A", Eye.OD, datetime.date(2025, 1, 1), "sirius", {"kmax_d": 50}))
    assert (later.measures, later.clinical) == ({"kmax_d": 50}, Clinical(keratoconus=True, surgery="laser"))
    assert book.lookup(patient="A", eye=Eye.OD, date=datetime.date(2020, 1, 1)).clinical == Clinical()
    assert book.lookup(eye=Eye.OD, date=DAY) is None


def test_an_acuity_with_no_eye_is_given_to_neither():
    book = read_clinical(file("patient,age,cdva_decimal\nA,30,0.5\n"))
    assert book.lookup(patient="A", eye=Eye.OD).measures == {"age_years": 30}
    assert book.account.notes[0].code == "clinical_row_without_eye"


def test_a_clinical_table_that_is_unclear_is_refused():
    with pytest.raises(KeratoError, match="rows 2 and 3 fit the same scan, but differ in scar"):
        read_clinical(file("patient,eye,scar\nA,OD,yes\nA,OD,no\n")).lookup(patient="A", eye=Eye.OD)
    with pytest.raises(KeratoError, match="--acuity-scale"):
        read_clinical(file("patient,eye,CDVA\nA,OD,1.0\n"))
    with pytest.raises(KeratoError, match="HEADER=file"):
        read_clinical(file("eye,scar\nOD,no\n"))
