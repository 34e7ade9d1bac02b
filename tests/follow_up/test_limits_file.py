from pathlib import Path

import pytest

from kerato.clinical.limits import limits_for
from kerato.clinical.limits_file import limits_text, parse_limits
from kerato.domain.errors import KeratoError

FIRST_FORMAT = (Path(__file__).with_name("fixtures") / "limits-v1.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_first_format_still_loads(encoding):
    own = parse_limits(FIRST_FORMAT.encode(encoding), "limits.json")
    kmax = limits_for("pentacam", [own])["kmax_d"]
    assert [kmax.at(value).value for value in (48.99, 49, 58, 58.01)] == [0.4, 0.9, 0.9, 1.42]
    assert parse_limits(limits_text(own), "again.json") == own


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format version 2"),
        ("kerato-limits", "kerato-model", "not a limits file"),
        ("{", "", "not a limits file"),
        ("0.4", "-0.4", "kmax_d.0.limit"),
        ("0.4", "0", "kmax_d.0.limit"),
        ("0.4", "NaN", "kmax_d.0.limit"),
        ("0.4", "true", "kmax_d.0.limit"),
        ("58.0", "45.0", "do not cover each Kmax once"),
        ("thinnest_um", "thinest", "No measure has this name"),
        ('"simulated"', '"simulatd"', "simulatd"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(old, new, message):
    with pytest.raises(KeratoError, match=f"limits.json.*{message}"):
        parse_limits(FIRST_FORMAT.replace(old, new), "limits.json")
