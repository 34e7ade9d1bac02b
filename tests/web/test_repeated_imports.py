"""What several imports bring is stored once, at its fullest, and outlasts the undoing of any but the last."""

from itertools import permutations

import pytest

from kerato.domain.device import SIRIUS
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import ScanFile
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.web.imports import batches, inbox, work
from kerato.web.imports.direct import read_scans, store_scans, upload_for_patient
from kerato.web.records import actions
from kerato.web.records.models import Exam, Import, Patient, Repeat, StoredFile
from kerato.web.records.record import open_record
from kerato.web.records.scans import scan_of, stored_files
from tests.web.helpers import BORN, TODAY, add_history, import_now, scan_files, uploads

HEADER = "patient,birth_date,eye,date,device,kmax_d\n"


def table(years):
    return HEADER + "".join(f"A,{BORN},OD,{year}-01-01,pentacam,50\n" for year in years)


def book(number, born=BORN):
    [file] = scan_files(device=SIRIUS)
    return file, f"file,patient,birth_date,eye,date\n{file.name},{number},{born},OD,{TODAY}\n"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_records_hold_what_the_standing_imports_brought(clinician, order):
    brought = [{2019, 2020, 2021}, {2020, 2022}, {2020, 2021, 2022, 2023}]
    standing = {at: import_now(table(years)) for at, years in enumerate(brought)}
    for at in order:
        batches.undo(clinician, standing.pop(at).pk)
        assert {exam.date.year for exam in Exam.objects.filter(state="filed")} == set().union(
            *(brought[other] for other in standing)
        )
        assert all(stored_files(exam.file_keys) for exam in Exam.objects.all())
    assert not (Patient.objects.exists() or StoredFile.objects.exists() or Repeat.objects.exists())


@pytest.mark.parametrize("way", ["page", "patient", "api"])
def test_a_scan_that_came_again_keeps_its_bytes_and_its_rejection(clinician, way):
    first, patient = import_now(*scan_files()), Patient.objects.get()
    actions.judge_exam(clinician, patient.pk, patient.version, Exam.objects.get().pk, False)
    {
        "page": lambda: import_now(*scan_files()),
        "patient": lambda: upload_for_patient(clinician, patient.pk, uploads(scan_files())),
        "api": lambda: store_scans(clinician, "API", read_scans(scan_files(), ClinicalRecord())),
    }[way]()
    batches.undo(clinician, first.pk)
    exam = Exam.objects.get(patient=patient, accepted=False)
    assert set(stored_files(exam.file_keys)) == set(scan_files())


@pytest.mark.parametrize("wrong", [("WRONG", BORN), ("A", "1980-02-20")])
def test_undoing_a_wrong_table_gives_the_scan_to_whom_the_corrected_one_names(clinician, wrong):
    first = import_now(*book(*wrong))
    assert len(import_now(*book("A")).result["failures"]) == (wrong[0] != "A")
    batches.undo(clinician, first.pk)
    assert [(each.number, each.birth_date, bool(each.od)) for each in Patient.objects.all()] == [("A", BORN, True)]


def test_the_api_refuses_a_scan_that_another_patient_has(clinician):
    import_now(*book("A"))
    told = ClinicalRecord(patient="B", birth_date=BORN, eye=Eye.OD, date=TODAY)
    with pytest.raises(KeratoError, match="another id"):
        store_scans(clinician, "API", read_scans(scan_files(device=SIRIUS), told))


def test_undoing_the_table_that_named_a_waiting_scan_returns_it_to_the_inbox(clinician):
    import_now(*scan_files(device=SIRIUS))
    batches.undo(clinician, import_now(*book("A")).pk)
    assert scan_of(Exam.objects.in_inbox().get(number="")) and not Patient.objects.exists()


def test_undoing_an_upload_for_the_wrong_patient_returns_the_scan_to_the_inbox(clinician):
    import_now(*scan_files(device=SIRIUS))
    patient = actions.add_patient(clinician, number="A", simulated=True)
    assert upload_for_patient(clinician, patient.pk, uploads(scan_files(device=SIRIUS)), Eye.OD, TODAY) == 1
    batches.undo(clinician, Exam.objects.get().batch_id)
    assert Exam.objects.in_inbox().count() == 1 and Patient.objects.get().od is None


@pytest.mark.parametrize("order", [(False, True), (True, False)])
def test_a_join_by_id_alone_ends_with_the_import_that_allowed_it(clinician, order):
    add_history("A", [50])
    rows = f"patient,eye,date,device,kmax_d\nA,OS,{TODAY},pentacam,52\n"
    made = {allowed: import_now(rows, by_id_alone=allowed) for allowed in order}
    batches.undo(clinician, made[True].pk)
    assert Exam.objects.in_inbox().get().eye == "OS" and Patient.objects.get().os is None


@pytest.mark.parametrize("number", ["S-1", ""])
def test_the_rest_of_a_trio_completes_a_scan_that_came_without_it(clinician, number):
    trio = scan_files(number)
    import_now(*(file for file in trio if "_ELE" in file.name.upper()))
    if not number:
        inbox.assign_to_new(clinician, [Exam.objects.get().pk], {"number": "S-1"})
    alone = Exam.objects.get()
    assert batches.tally(import_now(*trio))["filed"] == 1
    exam = Exam.objects.get(patient__number="S-1")
    assert set(stored_files(exam.file_keys)) == set(trio) and set(exam.computed) <= set(alone.computed)
    assert batches.tally(import_now(*trio))["known"] == 1


def test_a_table_beside_known_scans_adds_its_treatment(clinician):
    trio = scan_files()
    import_now(*trio)
    import_now(*trio, f"file,cxl_date\n{trio[0].name},2020-03-20\n")
    [treatment] = open_record(clinician, Patient.objects.get().pk).follow_up.of(Eye.OD).treatments
    assert str(treatment.date) == "2020-03-20" and Exam.objects.count() == 1


def test_one_visit_in_two_tables_of_one_upload_counts_once(clinician):
    other = f"{HEADER[:-1]},thinnest_um\nA,{BORN},OD,2020-01-01,pentacam,50,470\n"
    import_now(table([2020]), ScanFile("other.csv", other.encode()))
    [exam] = open_record(clinician, Patient.objects.get().pk).exams
    assert exam.visit.measures["thinnest_um"] == 470


def test_ctrl_c_leaves_an_import_that_can_be_undone(clinician, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(work, "file_exams", interrupt)
    with pytest.raises(KeyboardInterrupt):
        import_now(table([2020]))
    batches.undo(clinician, Import.objects.get().pk)
    assert not Exam.objects.exists()
