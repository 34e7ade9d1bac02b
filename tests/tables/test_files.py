"""Dialects, damage and limits."""

import csv
import datetime
import io
import random
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
import xlwt

from kerato.domain.errors import KeratoError
from kerato.readers.tables import NamedBytes, is_summary_file, is_table, read_table
from kerato.readers.tables.grid import MOST_BYTES
from kerato.readers.tables.visits import read_visits
from kerato.reports.spreadsheet import csv_bytes, write_table, xlsx_bytes
from kerato.simulate.visit_cohort import visit_cohort
from tests.tables.helpers import days, file, read, workbook

HEADERS = {
    "patient": ["patient", "Pat-ID:", "Patient ID"],
    "eye": ["eye", "Exam Eye", "Auge"],
    "date": ["date", "Visit date"],
    "kmax_d": ["kmax_d", "K Max (Front):", "Kmax (D)"],
    "thinnest_um": ["Thinnest pachy", "Thinnest (µm)"],
    "sphere_d": ["Sphere", "sph [dpt]"],
    "note": ["note"],
}
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d"]


def random_records(rng):
    return [
        {
            "patient": rng.choice(["007", "7", "Müller 2", "A;B", "1E5", f"P{row}"]),
            "eye": rng.choice(["OD", "OS"]),
            "date": datetime.date(rng.randint(2005, 2025), rng.randint(1, 12), rng.randint(1, 28) if row else 25),
            "kmax_d": rng.choice([None, *(round(rng.uniform(40, 70), digits) for digits in range(5))]),
            "thinnest_um": float(rng.randint(300, 600)),
            "sphere_d": rng.randint(-40, 20) / 4,
            "note": rng.choice([None, "rubs, often", 'said "fine"', "two\nlines", "a|b;c"]),
        }
        for row in range(rng.randint(1, 25))
    ]


def random_dialect(rng, records):
    names = rng.sample(list(HEADERS), len(HEADERS))
    mark, date_form, missing = rng.choice(".,"), rng.choice(DATE_FORMS), rng.choice(["", "NA", "n/a", "-", "#N/A"])
    eyes = dict(zip(["OD", "OS"], rng.choice([("OD", "OS"), ("r", "l"), ("RE", "LE"), ("Right", "Left")]), strict=True))
    pad, case = rng.choice(["", " "]), rng.choice([str, str.upper, str.lower])
    typed_cells = rng.random() < 0.15

    def cell(name, value):
        if isinstance(value, float | datetime.date) and typed_cells:
            return value
        if isinstance(value, float):
            return pad + str(value).replace(".", mark) + pad
        if isinstance(value, datetime.date):
            return value.strftime(date_form)
        return missing if value is None else pad + (eyes[value] if name == "eye" else value) + pad

    rows = rng.choice([[], [["Cornea clinic, 2024; all eyes"], []], [["Exported", "2024-04-30"]]])
    rows.append([case(rng.choice(HEADERS[name])).replace("Μ", "µ") + pad for name in names])
    for record in records:
        rows += rng.choice([[], [], [], [[]], [[""] * len(names)]])
        rows.append([cell(name, record[name]) for name in names])
    if typed_cells or rng.random() < 0.1:
        return workbook(rows)
    text = io.StringIO()
    quoting, line_end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator=line_end).writerows(rows)
    return file(text.getvalue(), encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(120))
def test_random_dialects_read_back_the_same_values(seed):
    rng = random.Random(seed)
    records = random_records(rng)
    table = read_table(random_dialect(rng, records))
    frame = table.frame.rename(columns=str.lower).assign(date=table.frame["date"].dt.date).astype(object)
    assert frame.where(frame.notna(), None).to_dict("records") == records
    assert len(table.rows) == len(records)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_give_a_table_or_a_refusal(seed):
    rng = random.Random(seed)
    junk = [
        b'"',
        b"\n",
        b"\r",
        b",",
        b";",
        b"\0",
        b"\xff",
        b"9" * 400,
        b"1e999",
        b"-",
        b"/",
        b":",
        b" ",
        b"\t",
        b"TRUE",
    ]
    for _ in range(60):
        content = bytearray(random_dialect(rng, random_records(rng)).content)
        for _ in range(rng.randint(1, 6)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 0, 1, 5, 40, 10_000])] = rng.choice(junk)
        with suppress(KeratoError):
            found = read_visits(NamedBytes("damaged", bytes(content)), device="pentacam")
            assert len(found.visits) + len(found.left_out) == len(found.table.rows)


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    table = read('Title\n\npatient,note,kmax\nA,"two\nlines",47\n\npatient,note,kmax\nB,,4\nMean,,25.5\nSD,,3\n')
    assert table.rows == (4, 7)
    assert [note.code for note in table.notes] == ["title_skipped", "header_repeated", "footer_skipped"]


def test_a_dirty_cell_far_down_a_long_file():
    headers = ",".join(["kmax", "dose", "answer", *(f"v{number}" for number in range(497))])
    table = read(f"{headers}\n" + "47.5,1.5,\n" * 2500 + "47..5,n/a,TRUE\n48,2,FALSE\n", use=["kmax", "dose", "answer"])
    assert [problem.row for problem in table.problems] == [2502]
    assert table.frame["kmax_d"].value_counts().to_dict() == {47.5: 2500, 48: 1}
    assert (table.frame["dose"].sum(), table.frame["answer"].count()) == (3752, 1)


def test_a_row_of_units_joins_the_header():
    assert read("patient;K1;Thinnest\n;mm;mm\nA;7,5;0,5\n").frame.iloc[0].tolist() == ["A", 45, 500]


@pytest.mark.parametrize(
    "text", ["id,kmax\nA,47,25\n", "id,kmax,note\nA,47,25,\n", "id,kmax,age\nA,47.5,20\nB,47,25,20\n"]
)
def test_a_bare_decimal_comma_between_commas_leaves_its_row_out(text):
    table = read(text)
    assert "must be in quotes" in table.problems[0].reason
    assert 47 not in table.frame["kmax_d"].tolist()


def test_short_rows_are_padded_but_a_cut_file_is_named():
    assert len(read("id,kmax,note\nA,47\nB,48,x\nC,49\n").frame) == 3
    assert "may be cut" in read("id,kmax,age\nA,47.5,20\nB,48.5,20\nC,49").problems[0].reason


@pytest.mark.parametrize("end", ["C,49,y\n", 'C,49,y"\nD,50,z\n'])
def test_a_stray_quote_swallows_no_rows(end):
    with pytest.raises(KeratoError, match=r"row 2.*quotation mark"):
        read('id,kmax,note\nA,47,"x\nB,48,y\n' + end)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"\x89PNG\0\0\x01", "binary"), (b"1,2\n3,4\n", "column names"), (b"PK\x03\x04abc", "damaged")],
)
def test_foreign_files(content, cause):
    with pytest.raises(KeratoError, match=f"odd.csv: .*{cause}"):
        read_table(NamedBytes("odd.csv", content))


def test_sheets():
    eyes = [["patient", "kmax"], ["A", 47]]
    assert len(read_table(workbook([["Read me first"]], eyes)).frame) == 1
    with pytest.raises(KeratoError, match=r"S1, S2.*--sheet"):
        read_table(workbook(eyes, eyes))


def test_an_id_merged_over_two_rows_belongs_to_both():
    rows = [["patient", "eye"], ["A", "OD"], [None, "OS"]]
    table = read_table(workbook(rows, change=lambda book: book["S1"].merge_cells("A2:A3")))
    assert table.frame["patient"].tolist() == ["A", "A"]


def test_old_workbooks():
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("eyes")
    for at, (header, cell) in enumerate([("patient", 7), ("kmax", 47.25), ("date", datetime.date(2024, 4, 3))]):
        sheet.write(0, at, header)
        sheet.write(1, at, cell, xlwt.easyxf(num_format_str="M/D/YY" if header == "date" else "General"))
    book.save(content)
    frame = read_table(NamedBytes("old.xls", content.getvalue())).frame
    assert (frame["patient"].tolist(), frame["kmax_d"].tolist(), days(frame["date"])) == (
        ["7"],
        [47.25],
        ["2024-04-03"],
    )


def test_data_frames():
    given = pd.DataFrame({"Patient": [7, 8], "Kmax": pd.array([47, None]), "Eye": pd.Categorical(["R", "L"])})
    table = read_table(given.assign(date=pd.to_datetime(["2024-04-03", None])).set_index("Patient"))
    assert table.frame.iloc[0].tolist() == ["7", 47.0, "OD", pd.Timestamp("2024-04-03")]
    assert table.frame.iloc[1].isna().tolist() == [False, True, False, True]


def test_a_zip_bomb_is_refused():
    content = io.BytesIO(workbook([["patient"], ["A"]]).content)
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 20_000_000)
    with pytest.raises(KeratoError, match="unpacks to 20 MB"):
        read_table(NamedBytes("bomb.xlsx", content.getvalue()))


def test_one_far_cell_does_not_exhaust_memory():
    with pytest.raises(KeratoError, match="the limit is"):
        read_table(workbook([["patient"], ["A"]], change=lambda book: book["S1"].cell(1_048_576, 4000, "x")))


def test_size_limits(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(MOST_BYTES + 1)
    with pytest.raises(KeratoError, match="limit for a table is 1,000 MB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(KeratoError, match="limit is 5,000,000"):
        read("id\n" + "1\n" * 5_000_001)
    with pytest.raises(KeratoError, match="6,000 columns"):
        read(",".join(f"v{number}" for number in range(6000)) + "\n")


def test_tables_are_told_from_scans(shared_data):
    summary = shared_data / "pentacam/summary/resaved_rows.csv"
    assert is_table(summary) and is_summary_file(summary)
    assert is_table(shared_data / "cohorts/cornorb.csv") and not is_summary_file(shared_data / "cohorts/cornorb.csv")
    assert not any(map(is_table, (shared_data / "pentacam").glob("v*/*")))


HOSTILE = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "'=quoted", "a;=1+1", "{=1}", "http://example.org", "'plain", "Zoë"]


@pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes])
def test_written_text_reads_back_unchanged(write):
    rows = [{"patient": text, "=own": -0.1 - 0.2 / 4} for text in HOSTILE]
    assert read_table(NamedBytes("out", write(rows))).frame.to_dict("records") == [pytest.approx(row) for row in rows]


def test_written_text_is_never_a_formula():
    rows = [{"=header": text, "number": -1.5} for text in [*HOSTILE, "\t=1", " =1", "a\n=1"]]
    text = csv_bytes(rows).decode("utf-8-sig")
    for separator in ",;":
        starts = {cell.strip()[:1] for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row[:1]}
        assert not starts & set("=+-@")
    assert ";=" not in text and ",-1.5" in text
    sheet = openpyxl.load_workbook(io.BytesIO(xlsx_bytes(rows))).active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert sheet["B2"].value == -1.5


@pytest.mark.parametrize("name", ["visits.csv", "visits.TSV", "visits.xlsx"])
def test_every_type_survives_writing(tmp_path, name):
    cohort = visit_cohort(12)
    write_table(tmp_path / name, cohort)
    pd.testing.assert_frame_equal(read_table(tmp_path / name).frame, read_table(cohort).frame)
