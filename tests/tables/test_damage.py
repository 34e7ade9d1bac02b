"""Whatever a file holds, reading it gives a result or a message."""

import io
import json
import random
import zipfile

import pytest

from kerato.clinical.limits_file import parse_limits
from kerato.domain.errors import KeratoError
from kerato.domain.table import TableOptions
from kerato.readers.tables import NamedBytes, read_table
from kerato.readers.tables.visits import read_visits
from tests.tables import damage
from tests.tables.helpers import column, file, workbook


@pytest.mark.parametrize(
    ("attempt", "times"), [(damage.read_a_table, 40), (damage.read_a_mapping, 25), (damage.read_limits, 30)]
)
def test_damaged_files(attempt, times, tmp_path):
    refusals = []
    for seed in range(times):
        try:
            attempt(random.Random(seed), tmp_path)
        except KeratoError as refusal:
            refusals.append(str(refusal))
    assert 0 < len(refusals) < times
    assert max(map(len, refusals)) < 20_000


@pytest.mark.parametrize("header", ["kmax", "cdva_decimal"])
def test_a_very_long_cell_costs_its_row_and_no_time(header):
    table = column(header, *["NA"] * 100, "1" * 100_000 + "x")
    assert [problem.row for problem in table.problems] == [102]


def test_a_date_that_is_mapped_away_is_missed_by_name():
    table = file("patient,eye,Date,Kmax\nA,OD,2024-01-05,50\n")
    with pytest.raises(KeratoError, match="no column 'date'"):
        read_visits(table, TableOptions({"Date": "other"}), "pentacam")


def test_a_limit_beyond_all_reason_is_refused():
    with pytest.raises(KeratoError, match=r"kmax_d\.0\.limit"):
        parse_limits(json.dumps(damage.LIMITS).replace("0.7", "1e308"), "limits.json")


def test_a_far_cell_that_states_no_place_is_refused_unopened():
    far = b'<row r="1000000">' + b"<c/>" * 3000 + b"<c><v>1</v></c></row></sheetData>"
    sound, content = io.BytesIO(workbook([["patient"], ["A"]]).content), io.BytesIO()
    with zipfile.ZipFile(sound) as parts, zipfile.ZipFile(content, "w") as archive:
        for name in parts.namelist():
            archive.writestr(name, parts.read(name).replace(b"</sheetData>", far))
    with pytest.raises(KeratoError, match="3,001,000,000 cells"):
        read_table(NamedBytes("far.xlsx", content.getvalue()))
