import json
from pathlib import Path

import pytest

from kerato.api.columns import columns
from kerato.domain.errors import KeratoError
from kerato.domain.table import TableOptions
from kerato.readers.tables import open_table, read_table
from tests.tables.helpers import file, read

MAPPING_V1 = Path(__file__).parent / "fixtures" / "mapping_v1.json"
CSO = "Code;KMaxF;Vision;Age;Notes\n007;6,75;0,3;300;x\n"


def test_two_columns_that_differ_are_refused_only_when_used():
    text = "id,Kmax,K max (D),age\nA,47.2,52.1,20\n"
    with pytest.raises(KeratoError, match=r"row 2: columns 'Kmax' and 'K max \(D\)' each read as kmax_d.*--column"):
        read(text)
    assert len(read(text, use=["age"]).frame) == 1
    assert read(text, columns={"K max (D)": "kmax_d"}).frame["kmax_d"].tolist() == [52.1]


def test_two_columns_that_agree_give_the_finer_value():
    assert read("Kmax,K Max (Front)\n47.9,47.85\n50.1,\n").frame["kmax_d"].tolist() == [47.85, 50.1]


def test_equal_headers_are_told_apart_by_number():
    text = "id,Kmax,Kmax\nA,47.2,52.1\n"
    with pytest.raises(KeratoError, match="'Kmax #2' and 'Kmax #3'"):
        read(text)
    assert read(text, columns={"Kmax #3": "kmax_d"}).frame["kmax_d"].tolist() == [52.1]


def test_a_plain_header_comes_before_a_doubtful_one_and_says_so():
    table = read("id,Patient ID,baseline_kmax_d,Kmax\n1,A,45,47\n")
    assert table.frame[["patient", "kmax_d"]].to_numpy().tolist() == [["A", 47]]
    assert table.columns[0].conversion == "patient is read from 'Patient ID'"


def test_overrides():
    text = "Kmax,Steepest (mm),Age,Bilirubin\n44,6.75,300,2\n"
    given = {"kmax": "k2_d", "Steepest (mm)": "kmax_d", "Age": "other", "Bilirubin": "bili"}
    assert read(text, columns=given).frame.iloc[0].to_dict() == {"k2_d": 44, "kmax_d": 50, "Age": 300, "bili": 2}
    with pytest.raises(KeratoError, match="Did you mean thinnest_um"):
        read(text, columns={"Age": "thinest_um"})
    with pytest.raises(KeratoError, match="no such header"):
        read(text, columns={"Kmx": "k2_d"})
    assert "kmax_d" in open_table(file(text), TableOptions({"Kmx": "k2_d"}), secondary=True).names


@pytest.mark.parametrize("given", [{"simulated": "ignore"}, {"Simulated": "other"}, {"scar": "simulated"}])
def test_no_override_lifts_the_simulated_mark(given):
    with pytest.raises(KeratoError, match="`simulated` mark"):
        read("simulated,scar\nyes,no\n", columns=given)


def test_a_column_answers_to_either_name():
    sheet = open_table(file("K Max (Front):,My score\n47,1\n"))
    assert {sheet.resolve(name) for name in ("kmax_d", "k max (front)", "Kmax")} == {"kmax_d"}
    with pytest.raises(KeratoError, match="Did you mean 'My score'"):
        sheet.resolve("My scor")


def test_the_first_mapping_format_loads_and_saves_again(tmp_path):
    options = TableOptions(mapping_file=MAPPING_V1)
    row = read_table(file(CSO), options).frame.iloc[0].to_dict()
    assert row == {"patient": "007", "kmax_d": 50, "cdva_decimal": pytest.approx(0.501, abs=1e-3), "Age": 300}
    columns(file(CSO), save_mapping=tmp_path / "again.json", table_options=options)
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(MAPPING_V1.read_bytes())


def test_a_saved_mapping_does_not_settle_a_scale_that_nobody_stated(tmp_path):
    source = file("id,CDVA\nA,1.0\n")
    columns(source, save_mapping=tmp_path / "map.json")
    with pytest.raises(KeratoError, match="--acuity-scale"):
        read_table(source, TableOptions(mapping_file=tmp_path / "map.json"))


@pytest.mark.parametrize("content", ["{", "[]", '{"format": "kerato-column-mapping", "format_version": 2}'])
def test_bad_mapping_files(tmp_path, content):
    (tmp_path / "map.json").write_text(content, encoding="utf-8")
    with pytest.raises(KeratoError, match=r"map\.json"):
        read(CSO, mapping_file=tmp_path / "map.json")


def test_the_command(run_kerato, tmp_path):
    (tmp_path / "t.csv").write_text("Pat-ID;Steep;CDVA;Date\n1;47,5;1;03/04/2024\n2;4;1;\n", encoding="utf-8")
    done = run_kerato("columns", "t.csv", "--column", "Steep=k2_d", "--date-order", "dmy", "--json", cwd=tmp_path)
    account = json.loads(done.stdout)
    assert [column["name"] for column in account["columns"]] == ["patient", "k2_d", "date"]
    assert (account["rows_given"], account["rows_used"], account["problems"][0]["row"]) == (2, 1, 3)
    assert "--acuity-scale" in account["notes"][0]["text"]
    assert run_kerato("columns", "t.csv", "--column", "Steep", cwd=tmp_path).returncode == 2
