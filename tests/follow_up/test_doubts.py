"""Slips in a clinic's table that would otherwise pass for findings."""

import datetime

import pandas as pd

import kerato
from kerato.assessment.follow_up import follow_patient
from kerato.domain.eye import Eye
from tests.follow_up.histories import TODAY, codes, follow, series, visit


def test_swapped_eyes_are_named_and_the_alarm_stands():
    def both(right, left):
        return follow_patient([*series(right), *series(left, eye=Eye.OS)], today=TODAY).eyes

    right, left = both({0: 46, 12: 58.2}, {0: 58, 12: 46.1})
    assert right.headline == "Progressing (eyes swapped?)"
    assert left.headline == "Kmax stable (doubtful scan, eyes swapped?)"
    assert [eye.headline for eye in both({0: 52, 12: 58.2}, {0: 58, 12: 58.1})] == ["Progressing", "Kmax stable"]


def test_a_scan_from_a_day_still_to_come_is_among_the_reasons():
    visits = series({0: 50, 12: 50.1})
    assert "future_date" in codes(follow([*visits, visit(datetime.date(2099, 1, 1), 55)]))
    assert "future_date" not in codes(follow(visits, today=datetime.date(2010, 6, 1)))


def test_a_child_whose_table_cannot_show_the_pattern():
    def first_visit(kmax, **facts):
        return follow([visit(0, kmax, birth_date=datetime.date(1998, 1, 1), **facts)])

    assert "child_undiagnosed" in codes(first_visit(56))
    assert "child_undiagnosed" not in codes(first_visit(44))
    assert codes(first_visit(56, keratoconus=True))[1:] == ["recall_new_child"]


def rising(ids, **columns):
    return pd.DataFrame(
        {"patient": ids, "eye": "OD", "date": ["2023-01-05", "2024-01-05"], "kmax": [50, 53], **columns}
    )


def test_an_id_in_another_case_does_not_split_a_series(tmp_path):
    (eye,) = kerato.follow_up(rising(["p 001", "P001"]), device="pentacam", patient="p001")
    assert (eye.patient, eye.verdict) == ("P001", "progressing")
    for row in (0, 1):
        rising(["p001", "P001"]).iloc[[row]].to_csv(tmp_path / f"{row}.csv", index=False)
    found = kerato.follow_up(tmp_path, device="pentacam")
    assert ([eye.verdict for eye in found], [note.code for note in found.notes]) == (["progressing"], ["ids_joined"])


def test_ids_that_are_two_people():
    for table in (rising(["007", "7"]), rising(["ab", "AB"], sex=["m", "f"])):
        assert [eye.verdict for eye in kerato.follow_up(table, device="pentacam")] == ["undetermined"] * 2
