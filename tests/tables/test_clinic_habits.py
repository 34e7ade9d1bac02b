"""Ways of keeping a table that could join the wrong scans, or hide a treatment."""

import pytest

from kerato.domain.errors import KeratoError
from kerato.readers.tables import open_table, read_table
from kerato.readers.tables.clinical import read_clinical
from kerato.readers.tables.visits import read_visits
from tests.tables.helpers import column, days, file, read

PENTACAM = "Pat-ID:;D.o.Birth:;Exam Date:;Exam Time:;Exam Eye:;Exam Comment:;{};\n"


def visits(text):
    return read_visits(file(text), device="pentacam")


@pytest.mark.parametrize("mark", ['""""', "unknown", "None", "ditto"])
def test_a_mark_that_many_patients_share_is_no_id(mark):
    found = visits(f"patient,eye,date,kmax\nNK,OD,2023-01-10,45\n{mark},OD,2024-01-10,55\n")
    assert [visit.patient for visit in found.visits] == ["NK", None]
    assert "row 3" in next(note.text for note in found.table.notes if note.code == "rows_without_id")


def test_an_id_that_excel_rounded_joins_no_scans():
    found = visits("patient,eye,date,kmax\n1.23E+11,OD,2023-01-10,45\n1.23E+11,OD,2024-01-10,55\nB,OD,2024-01-10,50\n")
    assert [visit.patient for visit in found.visits] == ["B"]
    assert [(problem.row, problem.value) for problem in found.table.problems] == [(2, "1.23E+11"), (3, "1.23E+11")]


def test_a_precise_header_comes_before_a_bare_one():
    text = "Patient,MRN,Eye,Date,Exam date,Kmax\nAnn Lee,17,OD,2025-01-01,2023-01-10,50\n"
    found = visits(text)
    assert (found.visits[0].patient, str(found.visits[0].date)) == ("17", "2023-01-10")
    assert "'Patient', 'Date'" in next(note.text for note in found.table.notes if note.code == "columns_not_used")
    assert "Ann Lee" not in read_clinical(file(text)).lookup(patient="17").labels.values()


@pytest.mark.parametrize(
    ("written", "kind"),
    {
        "listed for CXL": "none",
        "no previous surgery": "none",
        "epi-off CXL 2019": "cxl",
        "CXL, no complications": "cxl",
        "CXL; DALK planned": "cxl",
        "rings + CXL": "rings",
        "cataract": "other",
    }.items(),
)
def test_only_what_was_done_is_surgery(written, kind):
    assert column("Surgery", f'"{written}"').frame["surgery"].tolist() == [kind]


def test_a_treatment_column_counts_when_it_records_operations():
    text = "patient;Treatment\nA;glasses\nB;CXL\n"
    assert read(text).frame["surgery"].tolist() == ["none", "cxl"]
    assert read(text, columns=open_table(file(text)).mapping()).frame["surgery"].tolist() == ["none", "cxl"]
    assert column("Treatment", "arm A", "arm B").frame["Treatment"].tolist() == ["arm A", "arm B"]
    dated = visits("patient,eye,date,kmax,Procedure,Procedure date\nA,OD,2024-01-10,50,lens fitting,2023-11-01\n")
    assert dated.visits[0].clinical.surgery_date is None


def test_a_treatment_may_be_dated_by_its_month():
    table = column("CXL date", "Feb-24", "March 2023", "03/2023", "2023-04", "pending", "0", "2023", "3/23")
    assert days(table.frame["cxl_date"]) == ["2024-02-29", "2023-03-31", "2023-03-31", "2023-04-30", None, None]
    assert [problem.value for problem in table.problems] == ["2023", "3/23"]
    assert column("Exam date", "March 2023").frame.empty


def test_a_kind_of_lens_is_lens_wear_and_a_plan_is_no_cross_linking():
    assert column("Contact lens", "RGP", "glasses").frame["recent_lens_wear"].tolist() == [True, False]
    assert column("CXL", "planned", "epi-on").frame["cxl"].tolist() == [False, True]


@pytest.mark.parametrize(
    "cells",
    [
        ("23-01-05", "24-03-19"),
        ("23-01-15", "24-01-20"),
        ("23-01-25", "24-01-26"),
        ("23/01/15", "24/01/15"),
        ("24-3-9",),
    ],
)
def test_dates_that_may_start_with_a_short_year_are_not_guessed(cells):
    with pytest.raises(KeratoError, match=r"row 2, .* start with the year.*--date-order dmy, mdy or ymd"):
        column("date", *cells)


@pytest.mark.parametrize(
    ("header", "cells", "order", "expected"),
    [
        ("date", ("23-01-05", "24-03-19"), "dmy", ["2005-01-23", "2019-03-24"]),
        ("date", ("23-01-05", "24-03-19"), "ymd", ["2023-01-05", "2024-03-19"]),
        ("date (yy-mm-dd)", ("23-01-05", "24-03-19"), None, ["2023-01-05", "2024-03-19"]),
        ("date (yyyy-mm-dd)", ("23/01/2005", "02/03/2019"), None, ["2005-01-23", "2019-03-02"]),
        ("date", ("15/01/21", "15/03/24"), None, ["2021-01-15", "2024-03-15"]),
        ("date", ("25.03.23", "25.03.24"), None, ["2023-03-25", "2024-03-25"]),
        ("date", ("02-01-23", "24-03-24"), None, ["2023-01-02", "2024-03-24"]),
    ],
)
def test_what_settles_where_a_short_year_stands(header, cells, order, expected):
    assert days(column(header, *cells, date_order=order).frame["date"]) == expected


def test_a_row_of_units_may_be_dashes_alone():
    assert read("patient,Kmax,K1\n,-,-\nA,50,44\n").rows == (3,)


def test_a_birth_date_shows_that_the_year_is_last():
    assert days(read("date,dob\n23-01-15,30-04-98\n").frame["date"]) == ["2015-01-23"]


def test_full_width_letters_and_digits_are_the_plain_ones():
    plain = "patient,Eye,date,Kmax,sex,CXL,quality,Group,CDVA\nP1,OD,2024-01-05,51.5,m,1,OK,A2,6/12\n"
    wide = "".join(letter if letter in ",\n" else chr(ord(letter) + 0xFEE0) for letter in plain)
    assert read(wide).frame.equals(read(plain).frame)
    assert len(read(wide).frame) == 1


@pytest.mark.parametrize("header", ["date,Kmax OD", "date,Kmax 1 OD,Kmax 1 OS", "eye,Date 1,Kmax 1"])
def test_a_table_with_several_visits_a_row_or_one_eye_is_told_so(header):
    with pytest.raises(KeratoError, match="a row of its own"):
        visits(f"patient,{header}\nA,1,2,3\n")


def test_a_separator_in_a_pentacam_comment_costs_only_its_line():
    lines = "1;;14/01/2023;10:00;Right;;OK;50.1;;\n1;;14/01/2024;10:00;Right;dry; 2;OK;52.1;;\n"
    found = visits(PENTACAM.format("Status;K Max (Front):;KISA:") + lines)
    assert [visit.measures for visit in found.visits] == [{"kmax_d": 50.1}]
    assert [(row.patient, str(row.date)) for row in found.left_out] == [("1", "2024-01-14")]


@pytest.mark.parametrize("step", [1, -1])
def test_joined_files_keep_the_finer_rounding(step):
    line = "1;;14/01/2023;10:00;Right;;{};\n"
    index = file(PENTACAM.format("K Max (Front):") + line.format(47.85), "INDEX-LOAD.CSV")
    summary = file(PENTACAM.format("KMax Sagittal Front (D)") + line.format(47.9), "SUMMARY-LOAD.CSV")
    assert read_table([index, summary][::step], use=["kmax_d"]).frame["kmax_d"].tolist() == [47.85]


def test_a_summary_file_without_kmax_names_those_that_have_it():
    with pytest.raises(KeratoError, match="INDEX-LOAD"):
        visits(PENTACAM.format("BAD D:") + "1;;14/01/2023;10:00;Right;;4.2;\n")


def test_a_treatment_with_an_unreadable_date_is_still_a_treatment():
    book = read_clinical(file("patient,cxl_date,surgery_date\nA,2019,\nB,,years ago\nC,,\n"))
    facts = [book.lookup(patient=patient).clinical for patient in "ABC"]
    assert [(each.cxl, each.surgery) for each in facts] == [(True, None), (None, "other"), (None, None)]
    found = visits("patient,eye,date,kmax,cxl_date\nA,OD,2022-01-10,50,\nA,OD,2023-01-10,53,2022\n")
    assert [row.visit.clinical.cxl for row in found.left_out] == [True]
