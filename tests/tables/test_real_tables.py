import numpy as np
import pandas as pd
import pytest

from kerato.domain.table import TableOptions
from kerato.readers.tables import open_table, read_table
from kerato.readers.tables.visits import read_visits


def test_cornorb_lists_its_impossible_rows(shared_data):
    path = shared_data / "cohorts/cornorb.csv"
    raw = pd.read_csv(path)
    impossible = raw.index[(raw["kmax_value_D"] < 10) | (raw["pachy_thinnest_um"] > raw["pachy_central_um"])] + 2
    table = read_table(path, TableOptions({"kmax_value_D": "k2_d"}))
    assert list(table.reasons()) == impossible.tolist()
    assert (len(table.rows), len(table.frame)) == (1163, 1154)
    assert "kmax_d" not in table.frame
    assert "kmax_may_be_k2" in [note.code for note in read_table(path).notes]


def test_nothing_measured_after_baseline_is_a_measure(shared_data):
    table = read_table(shared_data / "cohorts/after_crosslinking.csv")
    assert len(table.frame) == 613
    known = {column.header: column.name for column in table.columns if column.known}
    assert not [header for header in known if "last" in header or "1year" in header]
    assert (known["baseline_kmax_d"], known["study_patient_id"]) == ("kmax_d", "patient")
    assert table.frame["cdva_decimal"].iloc[0] == pytest.approx(0.8)


@pytest.mark.parametrize("name", ["housing", "wine", "pbc", "emklas_sim", "wide_102x100"])
def test_generic_tables_keep_every_row_and_value(shared_data, name):
    path = shared_data / f"reference/{name}.csv"
    sheet = open_table(path)
    frame, raw = sheet.read(sheet.names).frame, pd.read_csv(path)
    for header in raw:
        assert np.array_equal(frame[sheet.resolve(header)], raw[header])


def test_resaved_pentacam_rows(shared_data):
    visits = read_visits(shared_data / "pentacam/summary/resaved_rows.csv").visits
    assert [visit.eye for visit in visits] == ["OD", "OS", "OD", "OD", "OD"]
    second = visits[1]
    assert (second.patient, second.device, str(second.date), second.flagged) == (
        "ID0002",
        "pentacam",
        "2020-02-15",
        False,
    )
    wanted = {
        "kmax_d": 56.82,
        "k1_d": 48.4,
        "km_back_d": -7.6,
        "thinnest_um": 458,
        "thinnest_x_mm": 0.4,
        "i_s_d": 11.24,
    }
    assert {name: second.measures[name] for name in wanted} == wanted


def test_the_pentacam_s_own_headers(shared_data, tmp_path):
    values = {"Pat-ID:": "0012", "Exam Date:": "30/04/2024", "Exam Time:": "09:05:00", "Exam Eye:": "Right"}
    values |= {"K Max (Front):": "52,1", "BAD D:": "7,3", "Pachy Min.:": "470", "Thinnest Pachy:": "470", "Error": "1"}
    for kind in ("INDEX", "BADisplay"):
        listed = (shared_data / f"pentacam/summary/{kind}-LOAD_columns.txt").read_text(encoding="utf-8").splitlines()
        headers = ["" if header.startswith("Unnamed") else header for header in listed]
        lines = [";".join(headers), *[";".join(values.get(header, "") for header in headers)] * 2]
        (tmp_path / f"{kind}-LOAD.CSV").write_bytes("\r\n".join(lines).encode("cp1252"))
    (visit,) = read_visits(tmp_path).visits
    assert (visit.patient, visit.flagged) == ("0012", True)
    assert visit.measures == {"kmax_d": 52.1, "bad_d": 7.3, "thinnest_um": 470}
