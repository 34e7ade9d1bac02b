import datetime
import json
import math
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kerato
from kerato.domain.eye import Eye
from kerato.domain.phrases import counted, some, split_names
from kerato.domain.plain import json_pieces, to_json_text, to_plain


@dataclass(frozen=True)
class Reading:
    eye: Eye
    date: datetime.date
    values: np.ndarray
    kmax_d: float
    file: PurePosixPath
    note: str


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(), st.text(), st.sampled_from([0, 1, 100, 101, 250]))
def test_short_and_long_lists_give_the_same_ascii_json(number, text, count):
    one = Reading(Eye.OS, datetime.date(2025, 4, 30), np.array([1.5, number]), number, PurePosixPath("a/b"), text)
    known = number if math.isfinite(number) else None
    plain = {"eye": "OS", "date": "2025-04-30", "values": [1.5, known], "kmax_d": known, "file": "a/b", "note": text}
    assert to_plain(one) == plain
    for items in ([one] * count, iter([one] * count)):
        written = to_json_text(items)
        assert written.isascii()
        assert strictly(written) == [plain] * count


def test_a_long_list_is_written_while_it_is_being_made():
    numbers = iter(range(10**9))
    assert next(json_pieces(numbers)) == "[\n0"
    assert next(numbers) < 1000


def test_counts_and_lists_read_as_english():
    assert [counted(count, "row") for count in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [some(range(count), 2) for count in (1, 2, 1003)] == ["0", "0, 1", "0, 1 and 1,001 more"]
    assert split_names(" a, b,,") == split_names(["a", " b"]) == ["a", "b"]


def test_every_public_name_can_be_imported():
    assert {"analyze", "follow_up", "KeratoError"} <= set(kerato.__all__)
    assert all(callable(getattr(kerato, name)) for name in kerato.__all__)
