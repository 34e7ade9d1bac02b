"""Tables with a column for each eye give what the same eyes give with a row each."""

import pandas as pd
import pytest

import kerato
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.table import TableOptions
from kerato.readers.tables import open_table, read_table
from kerato.readers.tables.clinical import read_clinical
from kerato.readers.tables.visits import read_visits
from tests.tables.helpers import file, read, workbook

EYES = [("A", "OD", 50.1, 44.0), ("A", "OS", 47.2, 43.0), ("B", "OD", 61.0, 49.5), ("B", "OS", 55.5, 46.0)]
BY_EYE = "A,50.1,44,47.2,43\nB,61,49.5,55.5,46\n"
BY_MEASURE = "A,50.1,47.2,44,43\nB,61,55.5,49.5,46\n"


def eyes(table):
    return list(table.frame[["patient", "eye", "kmax_d", "k1_d"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        "ID,Kmax OD,K1 OD,Kmax OS,K1 OS\n" + BY_EYE,
        "ID,OD Kmax,OS Kmax,OD K1,OS K1\n" + BY_MEASURE,
        "ID,Kmax (RE),Kmax (LE),K1 (RE) [D],Flat K (LE)\n" + BY_MEASURE,
        "ID,kmax_r,k1_r,kmax_l,k1_l\n" + BY_EYE,
        "ID,KmaxOD,ODK1,KmaxOS,OSK1\n" + BY_EYE,
        "ID,Right eye Kmax (D),Right eye: K1,Left eye Kmax (D),Left eye: K1\n" + BY_EYE,
        "ID,Kmax links,Kmax rechts,K1 rechts,K1 links\nA,47.2,50.1,44,43\nB,55.5,61,49.5,46\n",
        ",OD,,OS,\nID,Kmax,K1,Kmax,K1\n" + BY_EYE,
        "Cornea clinic\n\nID,Right eye,,Left eye\n,Kmax,K1,Kmax,K1\n,D,D,D,D\n" + BY_EYE,
        ",,OD,,OS\nID,Kmax,K1,Kmax,K1\n" + BY_EYE,
        ",OD,OS,OD,OS\nID,Kmax,Kmax,K1,K1\n" + BY_MEASURE,
        "ID,Kmax,,K1,\n,R,L,R,L\n" + BY_MEASURE,
        ",Kmax,,K1,\nID,OD,OS,OD,OS\n" + BY_MEASURE,
    ],
)
def test_each_way_to_head_the_eyes(text):
    assert eyes(read(text)) == EYES
    assert eyes(read_table(workbook([line.split(",") for line in text.splitlines()]))) == EYES


def test_a_frame_with_two_levels_of_columns():
    columns = pd.MultiIndex.from_product([["OD", "OS"], ["Kmax", "K1"]])
    frame = pd.DataFrame([[50.1, 44, 47.2, 43], [61, 49.5, 55.5, 46]], pd.Index(["A", "B"], name="ID"), columns)
    assert eyes(read_table(frame)) == EYES


def test_a_fault_has_the_files_own_row_and_column_and_costs_one_eye():
    table = read("Title\nID,Date,Kmax OD,Kmax OS\nA,2024-01-05,50,470\nB,soon,51,52\nC,2024-01-05,53,54\n")
    assert table.frame["kmax_d"].tolist() == [50, 53, 54]
    assert [(each.row, each.column, each.value) for each in table.account.problems] == [
        (3, "Kmax OS", "470"),
        (4, "Date", "soon"),
    ]
    assert table.problems[0].text.startswith("row 3, column 'Kmax OS', value '470'")
    assert [table.place(key) for key in table.frame.index[1:]] == ["eyes.csv, row 5 (OD)", "eyes.csv, row 5 (OS)"]
    assert table.account.summary == "eyes.csv: 6 eyes, 3 usable, 3 left out."
    with pytest.raises(KeratoError, match=r"row 3, column 'CDVA OS', value '0\.5'"):
        read("ID,CDVA OD,CDVA OS\nA,6/6,6/9\nB,6/6,0.5\n")


def test_an_eye_that_was_not_examined_is_no_visit_but_no_row_vanishes():
    table = read("ID,Kmax OD,Kmax OS\nA,50,n/a\nB,,52\nC,,\n")
    assert table.frame["patient"].tolist() == ["A", "B", "C", "C"]
    assert table.frame["eye"].tolist() == ["OD", "OS", "OD", "OS"]


def test_a_treatment_stays_with_its_eye():
    text = "ID,Date,Kmax OD,Kmax OS,CXL date {}\nA,2024-01-05,50,52,2023-02-01\n"

    def treated(side, **columns):
        found = read_visits(file(text.format(side)), TableOptions(columns), device="pentacam")
        return [visit.clinical.cxl_date is not None for visit in found.visits]

    assert treated("OS") == [False, True]
    with pytest.raises(KeratoError, match=r"row 2, column 'CXL date'.*does not say which"):
        treated("")
    assert treated("", **{"CXL date": "cxl_date OU"}) == [True, True]
    assert treated("", **{"CXL date": "cxl_date OD"}) == [True, False]


def test_a_measure_that_names_no_eye_is_given_to_neither():
    table = read_table(file("ID,Age,Kmax OD,Kmax OS,Thinnest\nA,30,50,52,480\n"), use=["kmax_d"], optional=["thinnest"])
    assert "thinnest_um" not in table.frame
    assert "column_not_read" in [note.code for note in table.notes]


@pytest.mark.parametrize(
    "columns",
    [{"KM": "kmax_d"}, {"KM R": "kmax_d", "KM L": "kmax_d"}, {"KM R": "kmax_d OD", "KM L": "kmax_d OS"}],
)
def test_overrides_and_their_saved_mapping(columns):
    text = "ID,KM R,K1 R,KM L,K1 L\n" + BY_EYE
    sheet = open_table(file(text), TableOptions(columns))
    assert eyes(sheet.read()) == EYES
    assert eyes(read(text, columns=sheet.mapping())) == EYES


def test_tables_that_keep_one_eye_a_row():
    text = "ID,Kmax OD,K1 OD,Kmax OS,K1 OS\n" + BY_EYE
    assert read(text, columns={"Kmax OS": "kmax_d"}).frame["kmax_d"].to_dict() == {2: 47.2, 3: 55.5}
    assert read(text, columns={"Kmax OD": "other"}).frame["K1 OS"].tolist() == [43, 46]
    assert read("ID,Eye,Kmax,K1 OD,K1 OS\nA,OS,50,44,43\n").frame["eye"].tolist() == ["OS"]
    assert read("ID,Eye,Better eye,Kmax\nA,OS,OD,high\nB,OD,OS,50\n").rows == (2, 3)


def test_the_simulated_mark_cannot_be_taken_from_one_eye():
    with pytest.raises(KeratoError, match="never moved"):
        read("ID,simulated,Kmax OD,Kmax OS\nA,yes,50,52\n", columns={"simulated": "simulated OD"})


def test_the_clinical_table():
    book = read_clinical(file("patient,CDVA OD,CDVA OS\nA,6/6,6/12\nB,6/6,6/6\n"))
    assert book.lookup(patient="A", eye=Eye.OS).measures == {"cdva_decimal": 0.5}
    assert "no scan matches row 3." in book.unmatched()[0].text


def test_follow_up_is_that_of_the_same_eyes_with_a_row_each(tmp_path):
    kerato.simulate_visits(tmp_path / "long.csv", patients=12, seed=3, repeats=1)
    long = pd.read_csv(tmp_path / "long.csv").drop_duplicates(["patient", "date", "eye"])
    shared, own = ["patient", "date", "device", "birth_date"], ["kmax_d", "k2_d", "quality", "cxl_date"]
    long[[*shared, "eye", *own]].to_csv(tmp_path / "long.csv", index=False)
    wide = long.pivot(index=shared, columns="eye", values=own)
    wide.set_axis(map(" ".join, wide.columns), axis="columns").to_csv(tmp_path / "wide.csv")
    one, other = (kerato.follow_up(tmp_path / name, today="2030-01-01") for name in ("long.csv", "wide.csv"))
    assert len(one) == 24
    assert [eye.to_json() for eye in one] == [eye.to_json() for eye in other]
