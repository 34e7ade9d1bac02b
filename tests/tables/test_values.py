"""How cells are read. The first tests are faults that users of similar tools have reported."""

import datetime

import pandas as pd
import pytest

from kerato.domain.errors import KeratoError
from kerato.domain.table import TableOptions
from kerato.readers.tables import read_table
from tests.tables.helpers import column, days, file, read, workbook


def test_a_fraction_that_excel_made_a_date_is_refused_by_row():
    table = read_table(workbook([["id", "CDVA"], ["A", "6/9"], ["B", "06-Sep"], ["C", datetime.date(2024, 9, 6)]]))
    assert table.frame["cdva_decimal"].tolist() == pytest.approx([0.667], abs=1e-3)
    assert [problem.row for problem in table.problems] == [3, 4]
    assert all("Excel probably changed a fraction" in problem.reason for problem in table.problems)


def test_a_decimal_comma_is_neither_a_separator_nor_a_thousands_mark():
    table = read("id;kmax\nA;47,25\nB;4725\n")
    assert table.frame["kmax_d"].tolist() == [47.25]
    assert table.problems[0].text.startswith("row 3, column 'kmax', value '4725': this is impossible for Kmax")


def test_eye_codes_are_read_or_refused_by_row():
    table = column("eye", "od ", "RE", "left", "1", "OU")
    assert table.frame["eye"].tolist() == ["OD", "OD", "OS"]
    assert [problem.value for problem in table.problems] == ["1", "OU"]
    assert "--eye-codes" in table.problems[0].reason


def test_the_scale_of_acuity_must_be_named():
    with pytest.raises(KeratoError, match=r"row 2, column 'CDVA', value '1.0?'.*--acuity-scale"):
        column("CDVA", "1.0", "CF")
    for table, first in (
        (column("CDVA", "1.0", "CF", acuity_scale="decimal"), 1.0),
        (column("CDVA", "1.0", "CF", acuity_scale="logMAR"), 0.1),
        (column("CDVA logMAR", "1.0", "CF"), 0.1),
    ):
        assert table.frame["cdva_decimal"].tolist() == pytest.approx([first, 0.0141], abs=1e-4)


def test_one_date_order_holds_for_a_column():
    dates = column("date", "30/04/2024", "01/05/2025").frame["date"]
    assert (dates.iloc[1] - dates.iloc[0]).days == 366
    with pytest.raises(KeratoError, match="--date-order"):
        column("date", "03/04/2024", "02/05/2025")
    assert days(column("date", "03/04/2024", date_order="mdy").frame["date"]) == ["2024-03-04"]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_value_far_down_an_empty_column_is_read(kind):
    rows = [["patient", "cxl_date"], *([f"P{row}", ""] for row in range(1498)), ["last", "2024-04-30"]]
    table = read_table(workbook(rows) if kind == "xlsx" else file("\n".join(map(",".join, rows))))
    assert days(table.frame["cxl_date"].dropna()) == ["2024-04-30"]
    assert table.frame["cxl_date"].dropna().index.tolist() == [1500]


def test_ids_stay_text():
    assert read("patient,kmax\n007,45\n7,46\n1E3,47\n").frame["patient"].tolist() == ["007", "7", "1E3"]
    assert read_table(workbook([["patient"], ["007"], [7]])).frame["patient"].tolist() == ["007", "7"]
    assert read('patient,kmax\n="007",45\n').frame["patient"].tolist() == ["007"]


def test_any_column_can_be_kept_as_written():
    table = read_table(
        file("code,diagnosis,quality\n1.10,None,3\n1.1,01,4\n"), use=[], text=["CODE", "diagnosis", "quality"]
    )
    assert table.frame.to_numpy().tolist() == [["1.10", "None", "3"], ["1.1", "01", "4"]]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-04-30", "2024/4/30", "20240430", "30.04.24", "4/30/2024 2:05 PM", "30-Apr-24", "April 30th, 2024"),
        *("Tuesday, 30 April 2024", "30 de abril de 2024", "45412", "2024-04-30T23:30:00+02:00", "30APR2024"),
    ],
)
def test_date_spellings(text):
    assert days(column("date", text).frame["date"]) == ["2024-04-30"]


def test_time_spellings():
    times = column("time", "14:05", "2:05 pm", "14.05.00", "14h05", "0,586805556").frame["time"]
    assert times.tolist() == [pd.Timedelta("14:05:00")] * 5


def test_date_order_from_other_evidence():
    assert days(read("date;dob\n03/04/2024;25/12/1990\n").frame["date"]) == ["2024-04-03"]
    assert days(column("Date (mm/dd/yyyy)", "03/04/2024").frame["date"]) == ["2024-03-04"]
    assert days(column("date", "03.04.2024").frame["date"]) == ["2024-04-03"]


def test_date_orders_that_conflict():
    with pytest.raises(KeratoError, match="'04/30/2024' is month first"):
        column("date", "30/04/2024", "04/30/2024")
    with pytest.raises(KeratoError, match="date order says month first"):
        column("date", "30/04/2024", "01/05/2024", date_order="mdy")
    table = column("date", "30/04/2024", "04/30/2024", "31/02/2024", "30/04/0224", date_order="dmy")
    assert [problem.row for problem in table.problems] == [3, 4, 5]


def test_dates_that_excel_half_converted_are_refused():
    swapped = [[datetime.date(2024, day, 4)] for day in (1, 2, 3, 7, 9)]
    with pytest.raises(KeratoError, match="swapped day and month"):
        read_table(workbook([["date"], *swapped, ["30/04/2024"]]))


def test_time_and_age_are_worked_out():
    frame = read("date,birth date\n2024-04-30 14:05:09,2004-04-30\n2024-04-30 08:00,1900-01-01\n").frame
    assert frame["time"].iloc[0] == pd.Timedelta("14:05:09")
    assert frame["age_years"].tolist() == pytest.approx([20, float("nan")], nan_ok=True)
    assert "impossible age" in read("date,dob\n2024-04-30,2025-01-01\n").problems[0].reason


@pytest.mark.parametrize(
    ("header", "cell", "name", "value"),
    [
        ("K1 (mm)", "7,5", "k1_d", 45.0),
        ("R2 [mm]", "7.5", "k2_d", 45.0),
        ("Back K1 (mm)", "6.4", "k1_back_d", -6.25),
        ("Thinnest (mm)", "0.49", "thinnest_um", 490.0),
        ("Thinnest", "490 µm", "thinnest_um", 490.0),
        ("Age (months)", "150", "age_years", 12.5),
        ("Kmax", "47,250", "kmax_d", 47.25),
        ("ECD", "2,587", "endothelial_cells_per_mm2", 2587.0),
        ("Sphere", "−1,25", "sphere_d", -1.25),
        ("Sphere", "(1.25)", "sphere_d", -1.25),
        ("Sphere", "plano", "sphere_d", 0.0),
        ("Astig", "-1.5", "astigmatism_d", 1.5),
        ("cost", "1.234,5", "cost", 1234.5),
    ],
)
def test_numbers_and_units(header, cell, name, value):
    assert column(header, cell).frame[name].tolist() == [value]


def test_a_unit_is_never_guessed():
    assert "put the unit in its header" in column("Kmax", "7.5", "7.1").problems[0].reason
    assert len(column("Kmax (D)", "7.5 mm", "inf", "4 7", ">60").problems) == 4
    with pytest.raises(KeratoError, match="--decimal-mark"):
        read("id;dose\nA;1,234\n", use=["dose"])
    assert read("id;dose\nA;1,234\n", use=["dose"], decimal_mark="point").frame["dose"].tolist() == [1234]


def test_missing_marks_cost_no_row():
    table = column("Kmax", "", "NA", "n/a", "-", "#N/A", "?", "missing", "47")
    assert (len(table.frame), table.frame["kmax_d"].count()) == (8, 1)


def test_the_only_scale_that_fits_is_taken_and_shown():
    table = column("CDVA", "-0.1", "0", "0.3")
    assert table.frame["cdva_decimal"].iloc[1] == 1
    assert "below 0" in table.columns[1].conversion
    with pytest.raises(KeratoError, match="--acuity-scale"):
        column("CDVA", "-0.1", "1.0", "0.8", "0.9")
    assert read("cdva,udva\n" + "0.1,0.7\n" * 30).frame["udva_decimal"].iloc[0] == pytest.approx(0.2, abs=0.001)
    with pytest.raises(KeratoError, match="--acuity-scale"):
        read("cdva,udva\n" + "0.1,0.7\n" * 29)


def test_codes_for_eye_and_sex():
    assert column("eye", "D", "I").frame["eye"].tolist() == ["OD", "OS"]
    assert column("eye", "1", "2.0", eye_codes=("2", "1")).frame["eye"].tolist() == ["OS", "OD"]
    assert column("sexo", "H", "M", sex_codes=("H", "M")).frame["sex"].tolist() == ["m", "f"]
    for header, cells, option in (
        ("eye", "DD", "eye"),
        ("eye", "12", "eye"),
        ("sex", "01", "sex"),
        ("sex", "HM", "sex"),
    ):
        with pytest.raises(KeratoError, match=f"--{option}-codes"):
            column(header, *cells)


def test_unknown_columns_are_numbers_or_labels():
    text = "bili,type\n" + "1.5,Tower\n" * 8 + "1..5,TOWER\n2,none\n"
    table = read(text, use=["bili", "type"])
    assert [problem.value for problem in table.problems] == ["1..5"]
    assert set(read(text, use=["type"]).frame["type"]) == {"Tower", "none"}


def test_columns_that_are_not_used_refuse_nothing():
    source = file("patient,kmax,date,CDVA,sex,thinnest\nA,47,03/04/2024,1.0,1,5400\n")
    assert len(read_table(source, use=["kmax_d"]).frame) == 1
    table = read_table(source, use=["kmax_d"], optional=["date", "thinnest", "absent"])
    assert list(table.frame) == ["kmax_d", "thinnest_um"]
    assert (table.problems, table.blanked[0].value) == ((), "5400")
    assert "--date-order" in table.notes[0].text


def test_options_are_checked():
    for options in ({"date_order": "ydm"}, {"acuity_scale": "etdrs"}, {"eye_codes": ("1", "1")}, {"sex_codes": ("m",)}):
        with pytest.raises(KeratoError):
            TableOptions(**options)
