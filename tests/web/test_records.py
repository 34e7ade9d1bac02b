"""The worklist's order, the stored status, entries, and edits that collide."""

import datetime
import io
import threading

import openpyxl
import pytest
from django.db import connection
from django.urls import reverse

from kerato.clinical.intervals import Intervals, add_months
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.web.records import actions, status, worklist
from kerato.web.records.adoption import change_settings
from kerato.web.records.models import AuditEvent, Entry, Patient
from kerato.web.records.record import open_record
from tests.web.helpers import BORN, TODAY, add_history, days_ago, import_now, scan_files

PROGRESSING, POSSIBLE, STABLE = [52, 54.5], [52, 54.1, 54.2], [50, 50.1]


def act(action, user, patient, *arguments, **options):
    patient.refresh_from_db()
    action(user, patient.pk, patient.version, *arguments, **options)
    return Patient.objects.get(pk=patient.pk)


def listed(user, show="attention", search=""):
    return [patient.number for patient in worklist.worklist(user, show, search)]


def test_the_worklist_is_in_clinical_order_and_history_does_not_flood_it(clinician):
    for number, kmax, last in (
        ("overdue", STABLE, days_ago(500)),
        ("fine", STABLE, TODAY),
        ("possible", POSSIBLE, TODAY),
    ):
        act(actions.enrol, clinician, add_history(number, kmax, last=last))
    add_history("child", [55], born=days_ago(15 * 365))
    add_history("progressing", PROGRESSING)
    add_history("progressed long ago", PROGRESSING, last=days_ago(3000))
    add_history("never enrolled", STABLE, last=days_ago(900))

    assert listed(clinician) == ["progressing", "child", "possible", "overdue"]
    assert listed(clinician, "overdue") == ["overdue"]
    assert listed(clinician, "candidates") == ["progressing", "child"]
    assert worklist.counts() == {show: len(listed(clinician, show)) for show in worklist.FILTERS}


def test_an_acknowledged_alert_returns_with_the_next_scan(clinician):
    patient = act(actions.acknowledge, clinician, add_history("A", PROGRESSING, last=days_ago(100)))
    assert patient.alert is None and listed(clinician) == [] and listed(clinician, "progressing") == ["A"]
    assert add_history("A", [55.5]).alert_label == "Progressing"


def test_an_acknowledged_alert_returns_when_the_review_is_missed(clinician):
    patient = act(actions.set_date, clinician, add_history("A", PROGRESSING, last=days_ago(100)), TODAY)
    patient = act(actions.acknowledge, clinician, patient)
    assert patient.alert is None and patient.recheck_on == days_ago(-1)
    assert act(actions.set_date, clinician, patient, days_ago(1)).alert_label == "Progressing"
    assert act(actions.acknowledge, clinician, patient).alert is None
    assert act(actions.set_date, clinician, patient, days_ago(-9)).alert is None


def test_a_set_date_holds_until_a_later_scan_and_discharge_ends_it(clinician):
    patient = act(actions.set_date, clinician, add_history("A", STABLE, last=days_ago(400)), days_ago(-9))
    assert patient.enrolled and patient.due == days_ago(-9)
    Patient.objects.update(date_set_on=days_ago(30))
    assert add_history("A", [50.0]).due == add_months(TODAY, 12)
    assert act(actions.discharge, clinician, patient).due is None


def test_new_intervals_reach_every_stored_date(clinician, administrator, run_jobs):
    act(actions.enrol, clinician, add_history("A", STABLE))
    change_settings(administrator, 0, Intervals(routine_months=18))
    assert worklist.being_recalculated() == 1
    run_jobs()
    assert Patient.objects.get().due == add_months(TODAY, 18) and worklist.being_recalculated() == 0
    with pytest.raises(actions.Conflict):
        change_settings(administrator, 0, Intervals())


def test_a_status_is_worked_out_again_on_the_day_that_time_alone_changes_it(clinician):
    patient = add_history("A", PROGRESSING)
    assert patient.recheck_on == add_months(TODAY, status.RECENT_MONTHS)
    planned = act(actions.add_entries, clinician, patient, [Entry(eye="OD", date=days_ago(-20), treatment="cxl")])
    assert planned.od.verdict == "progressing" and planned.recheck_on == days_ago(-20)


def test_decisions_and_treatments_change_the_verdict_and_can_be_taken_back(clinician):
    patient = add_history("A", [52, 52.1, 54.5], last=days_ago(10))
    latest = open_record(clinician, patient.pk).latest(Eye.OD).exam.pk
    assert act(actions.judge_exam, clinician, patient, latest, accepted=False).od.verdict == "stable"
    assert act(actions.judge_exam, clinician, patient, latest, accepted=None).od.verdict == "progressing"
    assert act(actions.reset_baseline, clinician, patient, latest, reset=True).od.verdict == "undetermined"
    act(actions.reset_baseline, clinician, patient, latest, reset=False)
    cxl = Entry(eye="OD", date=days_ago(2), treatment="cxl")
    assert act(actions.add_entries, clinician, patient, [cxl]).od.verdict == "undetermined"
    assert act(actions.withdraw_entry, clinician, patient, cxl.pk).od.verdict == "progressing"


def test_entries_stay_with_their_eye_and_their_visit(clinician):
    add_history("A", [54], eye="OS")
    patient = add_history("A", [54, 54])
    entries = [
        Entry(eye="OD", date=days_ago(3), measures={"cdva_decimal": 1.0}, facts={"recent_lens_wear": True}),
        Entry(eye="OS", date=TODAY, measures={"cdva_decimal": 0.3}),
        Entry(eye="OD", date=days_ago(180), measures={"cdva_decimal": 0.8}),
    ]
    record = open_record(clinician, act(actions.add_entries, clinician, patient, entries).pk)
    assert [record.latest(eye).grades.retics for eye in Eye] == ["I", "IV"]
    right = record.follow_up.of(Eye.OD).visits
    assert [visit.measures.get("cdva_decimal") for visit in right] == [None, 0.8, 1.0]
    assert [bool(visit.clinical.recent_lens_wear) for visit in right] == [False, False, True]


def test_every_treatment_reaches_follow_up_and_a_graft_ends_screening(clinician):
    treatments = [("cxl", 900), ("rings", 200), ("graft", 100), ("cxl", 5)]
    entries = [Entry(eye="OD", date=days_ago(days), treatment=kind) for kind, days in treatments]
    patient = act(actions.add_entries, clinician, add_history("A", [56, 50], last=days_ago(10)), entries)
    record = open_record(clinician, patient.pk)
    assert [(TODAY - each.date).days for each in record.follow_up.of(Eye.OD).treatments] == [900, 200, 100, 5]
    assert [exam.screening.result for exam in record.exams] == ["keratoconus_pattern", None]


def test_a_cone_makes_the_fellow_eye_suspect(db):
    add_history("A", [56])
    assert add_history("A", [44], eye="OS").os.screening == "suspect"


def test_a_scan_and_its_row_in_a_table_are_one_examination(clinician):
    header = "patient,birth_date,eye,date,device,simulated,kmax_d,cdva_decimal\n"
    import_now(*scan_files())
    import_now(f"{header}S-1,{BORN},OD,{TODAY},pentacam,yes,40,0.5\n")
    [exam] = open_record(clinician, Patient.objects.get().pk).exams
    assert exam.has_maps and exam.visit.measures["kmax_d"] > 48 and exam.visit.measures["cdva_decimal"] == 0.5


def test_a_corrected_table_replaces_its_values_and_repeats_stay_repeats(clinician):
    def table(*values):
        return "patient,birth_date,eye,date,device,kmax_d\n" + "".join(
            f"A,{BORN},OD,{TODAY},pentacam,{v}\n" for v in values
        )

    import_now(table(50.0, 59.2, 50.4))
    import_now(table(50.0, 50.2, 50.4))
    record = open_record(clinician, Patient.objects.get().pk)
    assert sorted(exam.visit.measures["kmax_d"] for exam in record.exams) == [50.0, 50.2, 50.4]


def test_what_was_shown_is_kept_each_time_that_it_changes(clinician):
    patient = add_history("A", STABLE, last=days_ago(365))
    open_record(clinician, patient.pk)
    open_record(clinician, patient.pk)
    add_history("A", [53])
    shown = open_record(clinician, patient.pk).shown
    assert [each.detail["eyes"][0]["headline"] for each in shown] == ["Progressing", "Kmax stable"]


@pytest.mark.parametrize("typed", ["senal", "SEÑAL, démo", "o'test", "ab-12", "17/5/1990", "1990-05-17", "5/17/1990"])
def test_a_search_finds_what_people_type(clinician, typed):
    add_history("AB-12", [50], name=("Señal O’Test", "Démo"))
    add_history("other", [50], born=datetime.date(1985, 1, 2))
    assert listed(clinician, search=typed) == ["AB-12"]


@pytest.mark.parametrize("typed", ["%", "_", "\0", "' OR 1=1 --"])
def test_a_search_takes_signs_as_text(clinician, typed):
    add_history("A", [50])
    assert listed(clinician, search=typed) == []


def test_the_export_keeps_a_name_as_text_and_each_value_with_its_eye(clinician):
    add_history("007", PROGRESSING, eye="OS", name=("=1+1", "Z"))
    header, cells = openpyxl.load_workbook(io.BytesIO(worklist.export_worklist(clinician))).active.rows
    row = {name.value: cell for name, cell in zip(header, cells, strict=True)}
    assert (row["patient"].value, row["last_name"].data_type) == ("007", "s")
    assert (row["OD kmax_d"].value, row["OS kmax_d"].value) == (None, 54.5)


def test_the_second_of_two_editors_is_told_and_overwrites_nothing(signed_in, clinician, administrator):
    patient = add_history("A", STABLE)
    form = {"version": patient.version, "number": "A", "birth_date": BORN}
    address = reverse("patient-details", args=[patient.pk])
    assert signed_in(clinician).post(address, form | {"last_name": "First"}).status_code == 302
    assert (
        b"changed after you opened it" in signed_in(administrator).post(address, form | {"last_name": "Second"}).content
    )
    assert Patient.objects.get().last_name == "First"


def test_a_refused_change_leaves_no_trace(clinician):
    add_history("B", STABLE)
    patient, events = add_history("A", STABLE), AuditEvent.objects.count()
    for details, why in (({"number": "B"}, "Another patient"), ({"birth_date": TODAY}, "later than")):
        with pytest.raises(KeratoError, match=why):
            act(actions.edit_patient, clinician, patient, **details)
    assert Patient.objects.get(number="A").birth_date == BORN and AuditEvent.objects.count() == events


def test_of_edits_at_the_same_instant_exactly_one_is_saved(transactional_db, clinician):
    patient, start, refused = add_history("A", STABLE), threading.Barrier(8), []

    def write(text):
        try:
            start.wait()
            actions.add_entries(clinician, patient.pk, patient.version, [Entry(date=TODAY, note=text)])
        except actions.Conflict:
            refused.append(text)
        finally:
            connection.close()

    writers = [threading.Thread(target=write, args=[str(number)]) for number in range(8)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted([*refused, Entry.objects.get().note]) == list("01234567")


def test_a_refraction_is_written_with_its_signs():
    assert Entry(measures={"sphere_d": -3.0, "cylinder_d": 2.5}).summary == "Sphere −3.00 D; Cylinder +2.50 D"


def test_the_worklist_drops_a_scan_from_before_a_graft(clinician):
    patient = add_history("G", [57], last=days_ago(100))
    actions.add_entries(clinician, patient.pk, patient.version, [Entry(eye="OD", date=days_ago(10), treatment="graft")])
    status = Patient.objects.get().od
    assert (status.screening, status.kmax_d) == ("", None)
