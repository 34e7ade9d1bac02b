"""Sound files of each kind, ways to damage them, and what must hold of whatever is read."""

import datetime
import io
import json
import re
import zipfile

import xlwt

import kerato
from kerato.domain.eye import Eye
from kerato.domain.plain import to_json_text
from kerato.domain.table import TableOptions
from kerato.readers.tables import NamedBytes, open_table
from kerato.readers.tables.clinical import read_clinical
from kerato.reports.follow_up.trends import trend_picture
from tests.tables.helpers import workbook

TABLES = {
    "visits": """Patient,DOB,Sex,Eye,Date,Device,Kmax,K1 (mm),CCT,Thinnest,CDVA,QS,CXL date,Surgery,Scar,Group
A1,14/03/2001,f,OD,25/01/2023 10:15,Pentacam,52.0,7.6,480,470,6/9,OK,,none,no,a
A1,14/03/2001,f,OD,20/01/2024 09:00,Pentacam,53.8,7.5,470,455,6/12,OK,March 2024,none,no,a
B2,02/06/1999,m,OS,15/02/2022 11:30,Pentacam,55.1,7.1,460,450,CF,Blinking,,ICRS,yes,b
B2,02/06/1999,m,OS,01/03/2023 14:00,Pentacam,57.4,7.0,450,440,20/40,OK,,none,no,b""",
    "two eyes": """,,OD,,,OS,,
ID,Date,Kmax,CXL date,LogMAR,Kmax,CXL date,LogMAR
A1,2023-01-25,52.0,,0.2,47.1,,0
A1,2024-01-20,53.8,2024-03-01,0.3,47.2,,0
B2,2022-02-15,55.1,,0.5,,,""",
    "summary": """Pat-ID:,D.o.Birth:,Exam Date:,Exam Time:,Exam Eye:,Status:,Error:,K Max (Front):,Pachy Min:,Rf F (mm):
1,14/03/2001,14/01/2023,10:00:01,Right,OK,0,50.1,470,7.5
1,14/03/2001,14/01/2023,10:00:01,Right,OK,0,50.12,470,7.5
1,14/03/2001,14/01/2024,10:00:00,Right,Lid!,2,52.1,460,7.4""",
    "clinical": """file,patient,eye,date,sex,cdva_decimal,diagnosis,surgery,surgery date,grade
s/1.csv,A1,OD,2025-03-14,f,0.8,keratoconus,,,mild
,A1,OS,,f,6/6,normal,LASIK,2020-01-05,healthy
,B2,,,m,,KC,,,""",
}
LIMITS = {
    "format": "kerato-limits",
    "version": 1,
    "device": "pentacam",
    "measures": {"kmax_d": [{"kmax_up_to_d": 53, "limit": 0.7}, {"kmax_up_to_d": None, "limit": 1.2}]},
}
MAPPING = {"format": "kerato-column-mapping", "format_version": 1, "columns": {"Kmax": "kmax_d", "Group": "other"}}

CELLS = [
    "", " ", '"', '""', "'", '="07"', "=1+1", "\ufeff", "\u202e", "\x1a", "\x0c", "\x85", "\u2028", "a\nb", "a\rb",
    "inf", "-inf", "1e999", "1e-999", "9" * 25, "9" * 400, "9" * 5000, "-0", "0", "1", "0x1F", "1_0", "²", "½", "٣",
    "①", "True", "FALSE", "NA", "None", "1,234", "1.234,5", "(1)", "5 mm", "6/0", "0/0", "1e5/2", "0.5", "45000",
    "1.2E+11", "0001-01-01", "9999-12-31", "2100-12-31", "1970-01-01", "29/02/2023", "23-01-05", "٢٠٢٣-٠١-٠٥",
    "Feb 0000", "²/2023", "24:00", "0.99999999", "2023-01-05T25:61", "OD", "OS", "OU", "od (os)", "a1", "Total",
    "İ", "ß", "x" * 3000, "(" * 300, "eye", "date", "time", "Kmax", "Kmax OD", "Kmax OS", "Date OS", "ID OD", "Age",
    "row", "computed", "accepted", "device", "flagged", "simulated", "cxl", "UDVA", "Kmax #2", "ignore", "other",
    "kmax_d OU", "patient OD", "eye OS", "Sex R",
]  # fmt: skip
TYPED = [True, 1e308, -1, 0.25, datetime.time(1), datetime.timedelta(40), datetime.datetime(1900, 1, 1), 10**18]
JSON_VALUES = [None, True, 0, -1, 60, 1e308, 1e-320, float("nan"), 10**400, "", "\ud800", [], {}, [[]], {"": ""}]


def damaged_rows(rng, text, cells=CELLS):
    rows = [line.split(",") for line in text.splitlines()]
    for _ in range(rng.randint(1, 4)):
        row, column, cell = rng.randrange(len(rows)), rng.randrange(len(rows[0]) or 1), rng.choice(cells)
        match rng.randrange(10):
            case 0:
                rows[1:] = [[*each[:column], cell, *each[column + 1 :]] for each in rows[1:]]
            case 1:
                rows = [[*each, *each[column : column + 1]] for each in rows]
            case 2:
                rows = [each[:column] + each[column + 1 :] for each in rows]
            case 3:
                rows.insert(row, list(rng.choice(rows)))
            case 4:
                rows = rows[: row + 1]
            case 5:
                rows[row] = rows[row][:column] if rng.random() < 0.5 else [cell, *rows[row]]
            case 6:
                rows[0][column : column + 1] = [cell]
            case _:
                rows[row][column : column + 1] = [cell]
    return rows


def damaged_bytes(rng, content):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        pieces = (
            rng.randbytes(1),
            b"\xff\xff",
            b"\xff\xff\xff\x7f",
            b"\r",
            b'"',
            b"\n",
            b";",
            content[at // 2 : at][:40],
        )
        piece = rng.choice(pieces)
        content[at : at + rng.choice([len(piece)] * 5 + [0, 30])] = piece
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content)


def damaged_csv(rng, text):
    separator, end, quote = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"]), rng.choice(["", "", '"'])
    lines = (separator.join(f"{quote}{cell}{quote}" for cell in row) for row in damaged_rows(rng, text))
    content = (end.join(lines) + rng.choice(["", end])).encode(rng.choice(["utf-8", "utf-16", "cp1252"]), "replace")
    return damaged_bytes(rng, content) if rng.random() < 0.3 else content


def damaged_xlsx(rng, text):
    """The damage is within the parts, since the archive's checksums would catch any other."""
    rows = damaged_rows(rng, text, [*filter(str.isprintable, CELLS), *TYPED * 4])
    merged = rng.choice(["A1:B1", "A2:A3", "C1:E2", "A3:A99", "Y90:Z99"])
    sound = workbook(rows, change=lambda book: rng.random() < 0.3 and book["S1"].merge_cells(merged))
    victim = rng.choice(["sheet1", "sheet1", "sheet1", "Strings", "styles", "workbook", "none", "none"])
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(sound.content)) as source, zipfile.ZipFile(content, "w") as archive:
        for name in source.namelist():
            xml = source.read(name)
            if victim in name:
                found = rng.choice(list(re.finditer(rb'(?<==")[^"]*|(?<=<v>)[^<]*', xml)))
                value = rng.choice([b"", b"-1", b"4294967295", b"XFD1048576", b"A1:XFD1048576", b"B9:A1", b"d", b"e"])
                xml = (
                    xml[: found.start()] + value + xml[found.end() :] if rng.random() < 0.8 else damaged_bytes(rng, xml)
                )
            archive.writestr(name, xml)
    return content.getvalue()


def damaged_xls(rng, text):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S1")
    for row, line in enumerate(text.splitlines()):
        for column, cell in enumerate(line.split(",")):
            sheet.write(row, column, float(cell) if re.fullmatch(r"\d+\.?\d*", cell) else cell)
    book.save(content)
    saved = bytearray(content.getvalue())
    # Most of the file is padding, so aim at the container's header and at the records that hold sizes and places.
    records = re.finditer(rb"\x00\x02\x0e\x00|\xfd\x00\x0a\x00|\x7e\x02\x0a\x00|\x03\x02\x0e\x00|\xfc\x00", saved)
    starts = [record.start() for record in records]
    at = rng.choice([rng.randrange(24, 80), rng.choice(starts[:3]), rng.choice(starts)]) + rng.randrange(12)
    saved[at : at + 4] = rng.choice([b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 4, rng.randbytes(4)])
    return damaged_bytes(rng, saved) if rng.random() < 0.3 else bytes(saved)


def damaged_json(rng, sound):
    def damaged(value):
        if not isinstance(value, dict | list) or rng.random() < 0.1:
            alike = CELLS if isinstance(value, str) else [1e-9, 0.5, 53, 999_999]
            return rng.choice(rng.choice([JSON_VALUES, alike, alike]))
        copy = value.copy()
        keys = list(value) if isinstance(value, dict) else range(len(value))
        key = rng.choice([*keys, *[keys[-1]] * 8])  # the last holds the substance
        copy[rng.choice(CELLS) if isinstance(value, dict) and rng.random() < 0.2 else key] = damaged(value[key])
        return copy

    return damaged_bytes(rng, json.dumps(sound).encode()) if rng.random() < 0.3 else json.dumps(damaged(sound)).encode()


def read_a_table(rng, folder):
    kind = rng.choice(list(TABLES))
    damage = rng.choice([damaged_csv] * 6 + [damaged_xlsx] * 2 + [damaged_xls])
    (path := folder / "table").write_bytes(damage(rng, TABLES[kind]))
    options = TableOptions(date_order=rng.choice([None, None, "dmy", "ymd"]), acuity_scale=rng.choice([None, "logmar"]))
    if kind == "clinical":
        book = read_clinical(path, options)
        book.lookup(rng.choice([["s/1.csv"], []]), rng.choice(["A1", None]), Eye.OD, datetime.date(2025, 3, 14))
        return book.unmatched()
    sound = NamedBytes("INDEX-LOAD.CSV", TABLES[kind].encode())
    table = open_table([path, sound] if kind == "summary" and rng.random() < 0.5 else path, options).read(
        unambiguous=()
    )
    assert sorted([*table.frame.index, *table.reasons()]) == sorted(table.rows), "each row is used or explained"
    found = kerato.follow_up(path, device="pentacam", table_options=options)
    return to_json_text([table.account, found]), [trend_picture(patient) for patient in found.patients]


def read_a_mapping(rng, folder):
    (path := folder / "mapping").write_bytes(damaged_json(rng, MAPPING))
    table = NamedBytes("eyes.csv", TABLES[rng.choice(["visits", "two eyes"])].encode())
    return kerato.follow_up(table, device="pentacam", table_options=TableOptions(mapping_file=path))


def read_limits(rng, folder):
    (path := folder / "limits").write_bytes(damaged_json(rng, LIMITS))
    found = kerato.follow_up(NamedBytes("eyes.csv", TABLES["visits"].encode()), limits=path)
    return to_json_text(found), [trend_picture(patient) for patient in found.patients]
