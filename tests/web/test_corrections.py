"""Putting wrong records right: one scan under two ids, two records of one person, and erasing a patient."""

import datetime
import zipfile
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.urls import reverse

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import ScanFile
from kerato.readers.tables import NamedBytes
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.reports.spreadsheet import xlsx_bytes
from kerato.web.erasure.erasing import erase
from kerato.web.erasure.traces import Names, traces_of
from kerato.web.imports import batches, inbox
from kerato.web.imports.direct import read_scans, store_scans, upload_for_patient
from kerato.web.records import actions, merging
from kerato.web.records.models import AuditEvent, Entry, Exam, Import, Job, Patient, StoredFile, Study
from kerato.web.records.scans import scan_of
from kerato.web.records.worklist import worklist
from kerato.web.studies.actions import start_study
from tests.web.helpers import BORN, TODAY, add_history, days_ago, import_now, scan_files, uploads

HEADER = "patient,birth_date,eye,date,device,kmax_d\n"


def exported(old, new):
    """The same scan, after a correction on the tomographer."""
    files = scan_files()
    assert all(old.encode() in file.content for file in files)
    return [ScanFile(file.name, file.content.replace(old.encode(), new.encode())) for file in files]


def where():
    return sorted((exam.number, exam.state, exam.patient and exam.patient.number) for exam in Exam.objects.all())


@pytest.mark.parametrize("way", ["later", "together", "api"])
def test_a_scan_under_a_corrected_id_waits_and_then_moves(clinician, signed_in, way):
    again = exported("S-1", "S-2")
    if way == "together":
        import_now(*scan_files(), *(ScanFile(f"again/{file.name}", file.content) for file in again))
    else:
        import_now(*scan_files())
        import_now(*again) if way == "later" else store_scans(clinician, "API", read_scans(again, ClinicalRecord()))
    assert where() == [("S-1", "filed", "S-1"), ("S-2", "inbox", None)]
    waiting, client = Exam.objects.in_inbox().get(), signed_in(clinician)
    assert "another id" in waiting.waiting_because
    assert b"may rest on the wrong eye" in client.get(reverse("patient", args=[Patient.objects.get().pk])).content

    address = reverse("assign", args=[waiting.pk])
    assert b"takes that one out" in client.get(address).content
    client.post(address, {"exams": waiting.pk, "new": "", "number": "S-2", "birth_date": BORN})
    assert where() == [("S-1", "discarded", None), ("S-2", "filed", "S-2")]
    assert Patient.objects.get().od.kmax_d == waiting.measures["kmax_d"]
    assert [batches.tally(import_now(*files))["known"] for files in (scan_files(), again)] == [1, 1]


def test_the_verdict_of_the_record_that_loses_a_scan_follows(clinician):
    wrong = add_history("S-1", [40], last=days_ago(400), simulated=True)
    import_now(*scan_files())
    actions.judge_exam(clinician, wrong.pk, None, Exam.objects.get(has_maps=True).pk, False)
    right = actions.add_patient(clinician, number="S-2", birth_date=BORN, simulated=True)
    with pytest.raises(KeratoError, match="another patient's record"):
        upload_for_patient(clinician, right.pk, uploads(exported("S-1", "S-2")))
    import_now(*exported("S-1", "S-2"))
    inbox.assign(clinician, [Exam.objects.in_inbox().get().pk], right.pk)
    assert Patient.objects.get(pk=wrong.pk).last_visit == days_ago(400)
    assert Exam.objects.get(patient=right).accepted is False


@pytest.fixture
def unclear_date():
    """Real-looking files whose dates, 03/04/2024 and 05/06/1990, can be read in two ways."""
    files = scan_files(date=datetime.date(2024, 4, 3), born=datetime.date(1990, 6, 5))
    plain = (file.content.replace(b"Simulated by Kerato", b"none") for file in files)
    return [ScanFile(f"scan_{file.name[-7:]}", content) for file, content in zip(files, plain, strict=True)]


def test_a_scan_read_again_with_its_date_order_leaves_the_inbox(clinician, unclear_date):
    import_now(*unclear_date)
    assert Exam.objects.in_inbox().get().date is None
    answered = import_now(*unclear_date, date_order="dmy")
    assert Exam.objects.get(state="filed").date == datetime.date(2024, 4, 3) and Exam.objects.count() == 1
    for order in ("dmy", ""):
        repeated = import_now(*unclear_date, date_order=order)
        assert batches.tally(repeated)["known"] == 1
        batches.undo(clinician, repeated.pk)
    batches.undo(clinician, answered.pk)
    assert Exam.objects.in_inbox().get().date is None and not Patient.objects.exists()


def test_a_scan_read_again_in_the_other_date_order_never_counts_twice(db, unclear_date):
    for order in ("mdy", "dmy"):
        import_now(*unclear_date, date_order=order)
    assert Exam.objects.filter(state="filed").count() == 1
    assert "another date of birth and date" in Exam.objects.in_inbox().get().waiting_because


def test_wrong_patient_leads_straight_to_choosing_the_right_one(clinician, signed_in):
    wrong, right, client = add_history("A", [50, 54]), add_history("B", [53], last=days_ago(365)), signed_in(clinician)
    exam = Exam.objects.get(patient=wrong, date=TODAY)
    sent = {"decision": "unassign", "version": wrong.version}
    address = client.post(reverse("exam-decide", args=[wrong.pk, exam.pk]), sent).url
    client.post(address, {"exams": exam.pk, "patient": right.pk})
    assert [each.od.verdict for each in Patient.objects.order_by("number")] == ["undetermined", "stable"]


def test_merging_joins_the_series_and_the_old_id_still_leads_to_it(clinician, signed_in):
    swapped = datetime.date(1990, 5, 7)
    kept, other = add_history("A", [50], last=days_ago(365)), add_history("B", [54], born=swapped)
    actions.enrol(clinician, other.pk, other.version)
    actions.add_entries(clinician, other.pk, None, [Entry(date=TODAY, note="Rubs her eyes")])
    client, address = signed_in(clinician), reverse("patient-merge", args=[kept.pk, other.pk])
    assert address.encode() in client.get(reverse("patient-merge-find", args=[kept.pk])).content
    page = client.get(address)
    assert b"may be of two people" in page.content and b"Progressing" in page.content
    sent = {"version": kept.version, "other_version": page.context["other"].version}
    assert b"Choose the right date of birth" in client.post(address, sent).content
    stale = client.post(address, sent | {"birth_date": "this", "other_version": other.version})
    assert b"changed after you opened it" in stale.content and Patient.objects.count() == 2

    client.post(address, sent | {"birth_date": "this"})
    merged = Patient.objects.get()
    assert (merged.number, merged.birth_date, merged.enrolled, merged.od.verdict) == ("A", BORN, True, "progressing")
    assert Entry.objects.get().patient == merged and list(worklist(clinician, search="B")) == [merged]
    assert {"enrolled", "merged another record in"} <= {
        x.action for x in AuditEvent.objects.filter(patient_key=kept.pk)
    }
    rows = [f"B,{born},OS,202{year}-01-01,pentacam,50\n" for year, born in enumerate([BORN, swapped, "1970-01-01"])]
    import_now(HEADER + "".join(rows))
    assert Exam.objects.filter(eye="OS", patient=merged).count() == 2 and Exam.objects.in_inbox().count() == 1


def test_a_merge_that_cannot_be_right_changes_nothing(clinician):
    kept, simulated = add_history("A", [50, 51]), add_history("S", [50], simulated=True)
    child = add_history("C", [50], born=days_ago(100))
    for other, why in ((kept, "itself"), (simulated, "simulated"), (child, "later than one of the scans")):
        with pytest.raises(KeratoError, match=why):
            merging.merge(clinician, kept.pk, kept.version, other.pk, other.version, ["birth_date"])
    assert Patient.objects.get(pk=kept.pk).birth_date == BORN and Patient.objects.count() == 3


def everything_stored():
    tables = apps.get_app_config("records").get_models()
    parts = [repr(list(table.objects.values())) for table in tables if table is not StoredFile]
    parts += [repr(session.get_decoded()) for session in Session.objects.all()]
    parts += [file.name + file.content.decode(errors="ignore") for file in StoredFile.objects.all()]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        parts += [path.read_bytes().decode(errors="ignore") for path in database.parent.glob(f"{database.name}*")]
    return " ".join(parts)


def test_erasing_leaves_nothing_of_the_patient_and_all_of_the_others(transactional_db, administrator, signed_in):
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA secure_delete=OFF")  # as it is on Windows
    born = datetime.date(1987, 11, 23)
    rows = [
        f"{who},OD,202{year}-01-01,pentacam,5{year},true\n" for who in (f"Z-77,{born}", f"K,{BORN}") for year in (0, 3)
    ]
    table = HEADER.replace("\n", ",simulated\n") + "".join(rows) + "Z-77,,OS,2020-01-01,pentacam,50,true\n"
    scan = [ScanFile(x.name, x.content.replace(b"Testsurname", b"Zoological")) for x in scan_files("Z-77", born=born)]
    scan = [ScanFile(file.name.replace("Testsurname", "Zoological"), file.content) for file in scan]
    first = import_now(table, *scan, ScanFile("Zoological_Testgiven_OS_ELE.CSV", b"cut short"))
    import_now(table, *scan)
    import_now(*scan_files("K", stage="early"))
    patient, client = Patient.objects.get(number="Z-77"), signed_in(administrator)
    actions.edit_patient(administrator, patient.pk, None, first_name="Zebedee")
    twin = add_history("OLD-4711", [49], born=born, name=("Zoological", "Z"), simulated=True)
    merging.merge(administrator, patient.pk, None, twin.pk, None)
    for name, row in (("theirs.xlsx", "OLD-4711"), ("others.xlsx", "OLD-47110")):
        start_study(administrator, "staging", {}, NamedBytes(name, xlsx_bytes([{"patient": row}])))
    Job.objects.update(state=Job.State.DONE)
    client.post(
        reverse("patient-note", args=[patient.pk]),
        {"version": Patient.objects.get(pk=patient.pk).version, "note": "Zither"},
    )
    (backup := settings.SITE.folder / "backups" / "before.zip").parent.mkdir(exist_ok=True)
    zipfile.ZipFile(backup, "w").close()
    zipfile.ZipFile(replaced := backup.with_name("replaced-20260101.zip"), "w").close()
    secrets = ["Z-77", "OLD-4711'", "Zoological", "Zebedee", "Zither", str(born), "1987, 11, 23", patient.pseudonym]
    assert all(secret in everything_stored() for secret in secrets)
    others = list(Exam.objects.filter(number="K").order_by("pk").values())

    address = reverse("patient-erase", args=[patient.pk])
    shown = client.get(address).context
    assert sorted(file.name for file, _ in shown["files"]) == ["Zoological_Testgiven_OS_ELE.CSV", "theirs.xlsx"]
    assert (dict(shown["backups"])[backup], dict(shown["backups"])[replaced]) == (True, False)
    sent = {"version": shown["patient"].version, "files": [x.pk for x, _ in shown["files"]], "backups": backup.name}
    assert b"Nothing was erased" in client.post(address, sent | {"number": "K"}).content
    assert b"The patient is erased" in client.post(address, sent | {"number": "Z-77"}, follow=True).content

    assert [secret for secret in secrets if secret in everything_stored()] == [] and not backup.exists()
    replaced.unlink()  # raises if the erasure took it
    assert list(Exam.objects.order_by("pk").values()) == others and Study.objects.count() == 1
    assert AuditEvent.objects.filter(patient_key=patient.pk).last().action == "erased a patient"
    for exam in Exam.objects.all():
        assert client.get(reverse("original", args=[exam.pk])).status_code == (200 if exam.has_maps else 302)
    batches.undo(administrator, first.pk)
    assert Exam.objects.count() == len(others) and client.get(reverse("import", args=[first.pk])).status_code == 200


def test_erasing_spares_what_may_be_somebody_elses(administrator):
    import_now(*scan_files())
    import_now(*exported("S-1", "S-2"), f"{HEADER}S-1,1970-01-01,OD,{TODAY},pentacam,50\n")
    patient = Patient.objects.get()
    assert traces_of(patient).namesakes == 2
    erase(administrator, patient.pk, patient.version)
    assert where() == [("S-1", "inbox", None), ("S-2", "inbox", None)]
    assert scan_of(Exam.objects.get(number="S-2")).patient == "S-2"


def test_erasing_waits_for_an_import_that_may_bring_the_patient_back(administrator, signed_in):
    patient = add_history("A", [50])
    Import.objects.create(title="Under way", state=Job.State.RUNNING)
    page = signed_in(administrator).post(reverse("patient-erase", args=[patient.pk]), {"version": 1, "number": "A"})
    assert b"Let it end first" in page.content and Exam.objects.filter(eye=Eye.OD).exists()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("x;1234;y", True),
        ("12345", False),
        ("0.1234", False),
        ("1234.5", False),
        ("Li_Na_OD", True),
        ("Lina Li", False),
    ],
)
def test_only_whole_ids_and_whole_names_count_as_a_mention(text, found):
    assert Names(frozenset({"1234", "7"}), frozenset({("Li", "Na")})).found_in(f"7,{text}") == found
