"""Whatever a file holds, reading it gives a result or a message."""

import io
import random
import zipfile

import pytest

from kerato.domain.errors import KeratoError
from kerato.readers.tables import NamedBytes, read_table
from tests.tables import damage
from tests.tables.helpers import column, workbook


@pytest.mark.parametrize(
    ("attempt", "times"), [(damage.read_a_table, 50), (damage.read_a_mapping, 10), (damage.read_limits, 10)]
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


def test_a_far_cell_that_states_no_place_is_refused_unopened():
    far = b'<row r="1000000">' + b"<c/>" * 3000 + b"<c><v>1</v></c></row></sheetData>"
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook([["patient"], ["A"]]).content)) as sound:
        with zipfile.ZipFile(content, "w") as archive:
            for name in sound.namelist():
                archive.writestr(name, sound.read(name).replace(b"</sheetData>", far))
    with pytest.raises(KeratoError, match="3,001,000,000 cells"):
        read_table(NamedBytes("far.xlsx", content.getvalue()))
