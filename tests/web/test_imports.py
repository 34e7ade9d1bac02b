"""Importing through the pages: preview, answers, confirming, the inbox and undoing."""

import datetime
import io
import zipfile
from pathlib import Path

import pytest
from django.urls import reverse

from kerato.domain.device import SIRIUS
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import ScanFile
from kerato.readers.scans import find_exams
from kerato.web.imports import batches, inbox, reading, work
from kerato.web.imports.direct import upload_for_patient
from kerato.web.imports.watch import SETTLE_SECONDS, Watcher
from kerato.web.jobs.running import requeue_interrupted
from kerato.web.records import actions
from kerato.web.records.models import ClinicSettings, Entry, Exam, Import, Patient, StoredFile
from kerato.web.records.record import open_record
from tests.web.helpers import BORN, TODAY, add_history, import_now, scan_files, uploads

HEADER = "patient,birth_date,eye,date,device,kmax_d\n"


@pytest.fixture
def client(signed_in, clinician):
    return signed_in(clinician)


@pytest.fixture
def preview(client, run_jobs):
    def hand_in(*files):
        given = [ScanFile("table.csv", file.encode()) if isinstance(file, str) else file for file in files]
        address = client.post(reverse("imports"), {"files": uploads(given)}).url
        assert b"data-refresh" in client.get(address).content
        run_jobs()
        return client.get(address)

    return hand_in


@pytest.fixture
def decide(client, run_jobs):
    def press(page, decision, **fields):
        sent = {"decision": decision, "seen": page.context["seen"], **fields}
        address = client.post(reverse("import-decide", args=[page.context["batch"].pk]), sent).url
        run_jobs()
        return client.get(address)

    return press


def answer(client, run_jobs, page, **answers):
    client.post(page.request["PATH_INFO"], answers)
    run_jobs()
    return client.get(page.request["PATH_INFO"])


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(f"exports/{file.name}", file.content)
    return ScanFile("exports.zip", packed.getvalue())


def test_a_preview_stores_nothing_and_a_second_import_adds_nothing(client, preview, decide):
    files = (*scan_files(), *scan_files(eye=Eye.OS), ScanFile("letter.pdf", b"%PDF\0\1"))
    page = preview(*files)
    assert (page.context["tally"]["filed"], page.context["tally"]["new_patient"]) == (2, 1)
    assert b"letter.pdf" in page.content and not Patient.objects.exists()
    assert decide(page, "confirm", enrol="on").context["tally"] == page.context["tally"]
    assert Patient.objects.get().enrolled

    kept = StoredFile.objects.count()
    again = decide(preview(zipped(files[:-1])), "confirm")
    assert again.context["tally"]["known"] == 2
    assert (Exam.objects.count(), StoredFile.objects.count()) == (2, kept)

    original = client.get(reverse("original", args=[Exam.objects.get(eye="OD").pk]))
    with zipfile.ZipFile(io.BytesIO(original.getvalue())) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {f.name: f.content for f in scan_files()}


def test_an_id_in_another_letter_case_joins_the_patient_born_that_day(db):
    add_history("ab 1", [50])
    import_now(f"{HEADER}AB1,{BORN},OS,{TODAY},pentacam,52\n")
    assert Patient.objects.get().os and not Exam.objects.in_inbox().exists()


def test_a_row_that_was_stored_under_a_full_width_id_counts_once_when_it_comes_again(clinician):
    patient = add_history("Ａ１", [50])
    import_now(f"{HEADER}Ａ１,{BORN},OD,{TODAY},pentacam,50\n")
    assert len(open_record(clinician, patient.pk).exams) == 1 and Exam.objects.filter(patient=patient).count() == 2


def test_an_unattended_import_that_is_cut_off_files_the_rest_and_nothing_twice(db, run_jobs, monkeypatch):
    real = work.file_exams

    def dying(*arguments):
        if Exam.objects.exists():
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(work, "CHUNK", 3)
        patch.setattr(work, "file_exams", dying)
        import_now(HEADER + "".join(f"P{row % 4},{BORN},OD,202{row // 4}-01-01,pentacam,50\n" for row in range(8)))
    assert Exam.objects.count() == 3
    batches.resume(Import.objects.get().pk)
    run_jobs()
    counts = batches.tally(Import.objects.get())
    assert (counts["filed"], counts["new_patient"], counts["known"], Exam.objects.count()) == (8, 4, 0, 8)


def test_two_previews_of_the_same_file_store_it_once(preview, decide):
    for page in [preview(*scan_files()), preview(*scan_files())]:
        decide(page, "confirm")
    assert Exam.objects.count() == 1


def test_real_scans_keep_the_devices_values(shared_data, clinician):
    paths = [Path(path) for exam in find_exams([shared_data / "pentacam" / "v1.21"]).exams for path in exam.files]
    import_now(*(ScanFile(path.name, path.read_bytes()) for path in paths))
    expected = (shared_data / "pentacam" / "expected.csv").read_text(encoding="utf-8")
    assert Exam.objects.count() == len(paths) // 3
    for exam in Exam.objects.all():
        assert f",{exam.measures['kmax_d']:g}" in expected and "kmax_d" not in exam.computed and not exam.simulated


def test_summary_files_are_joined(db):
    def summary(name, column, value):
        header = f"Last Name:;First Name:;Pat-ID:;D.o.Birth:;Exam Date:;Exam Time:;Exam Eye:;{column};\n"
        return ScanFile(name, f"{header}Señal;Test;7;17/05/1990;23/01/2024;09:30:12;Right;{value};\n".encode("cp1252"))

    import_now(summary("INDEX-LOAD.CSV", "K Max (Front):", "52,3"), summary("BADisplay-LOAD.CSV", "BAD D:", "6,1"))
    exam = Exam.objects.get()
    assert (exam.measures["kmax_d"], exam.measures["bad_d"], exam.patient.name) == (52.3, 6.1, "Señal, Test")


def test_the_preview_asks_what_a_table_leaves_open(client, run_jobs, preview, decide):
    page = preview("id;birth date;eye;date;steepest\n007;01/02/1990;OD;03/04/2024;52,5\n")
    assert "Set the date order." in page.context["failures"][0]
    page = answer(client, run_jobs, page, date_order="dmy")
    assert "which device" in page.context["failures"][0]
    old = answer(client, run_jobs, page, date_order="mdy", device="MS-39")
    page = answer(client, run_jobs, page, date_order="dmy", device="MS-39", **{"column:steepest": "kmax_d"})
    assert b"The preview has changed" in decide(old, "confirm").content
    decide(page, "confirm")
    exam = Exam.objects.get()
    assert (exam.patient.number, exam.date, exam.device) == ("007", datetime.date(2024, 4, 3), "ms39")
    assert exam.measures["kmax_d"] == 52.5


def test_bad_rows_are_named_and_their_treatment_is_kept(preview, decide, clinician):
    header = HEADER.replace("\n", ",cxl_date\n")
    page = preview(f"{header}A,{BORN},OD,2023-01-05,pentacam,50,\nA,{BORN},OD,2024-01-05,pentacam,5000,2023-06-01\n")
    assert b"row 3" in page.content and b"5000" in page.content
    decide(page, "confirm")
    [treatment] = open_record(clinician, Patient.objects.get().pk).follow_up.of(Eye.OD).treatments
    assert treatment.date == datetime.date(2023, 6, 1)


@pytest.mark.parametrize(
    ("row", "why"),
    [
        (f",{BORN}", "no patient id"),
        ("A,", "no date of birth"),
        ("A,1991-05-17", "another date of birth"),
        (f"A.,{BORN}", "another spelling"),
    ],
)
def test_only_id_and_birth_date_together_join_a_patient(db, row, why):
    add_history("A", [50])
    import_now(f"{HEADER}{row},OS,{TODAY},pentacam,52\nA,{BORN},OS,2020-01-01,pentacam,52\n")
    assert why in Exam.objects.in_inbox().get().waiting_because
    assert Exam.objects.filter(patient__number="A").count() == 2


def test_a_mistyped_year_does_not_become_the_latest_visit(db):
    add_history("A", [50])
    import_now(f"{HEADER}A,{BORN},OD,{TODAY.year + 10}-01-01,pentacam,52\n")
    assert "future" in Exam.objects.in_inbox().get().waiting_because and Patient.objects.get().last_visit == TODAY


def test_rows_without_birth_dates_join_by_id_only_when_a_person_says_so(db):
    add_history("A", [50])
    table = f"patient,eye,date,device,kmax_d\nA,OS,{TODAY},pentacam,52\n"
    assert [batches.tally(import_now(table))["inbox"] for _ in range(2)] == [1, 0]
    import_now(table, by_id_alone=True)
    assert Patient.objects.get().os.kmax_d == 52 and not Exam.objects.in_inbox().exists()


def test_importing_again_does_not_undo_a_persons_correction(clinician):
    import_now(table := f"{HEADER}A,{BORN},OD,{TODAY},pentacam,52\n")
    patient = Patient.objects.get()
    actions.unassign_exam(clinician, patient.pk, patient.version, Exam.objects.get().pk)
    import_now(table)
    assert Exam.objects.get().state == "inbox"


def test_a_simulated_scan_never_enters_a_real_record(clinician):
    patient = add_history("S-1", [50])
    import_now(*scan_files())
    with pytest.raises(KeratoError, match="simulated"):
        inbox.assign(clinician, [Exam.objects.in_inbox().get().pk], patient.pk)


def test_a_sirius_scan_waits_for_its_eye_and_a_wrong_assignment_is_undone(client, clinician):
    import_now(*scan_files(device=SIRIUS))
    exam = Exam.objects.in_inbox().get()
    address, form = reverse("assign", args=[exam.pk]), {"exams": exam.pk, "new": "", "number": "N-1"}
    assert b"required" in client.post(address, form).content and not Patient.objects.exists()
    client.post(address, form | {"eye": "OS", "date": TODAY})
    patient = Patient.objects.get()
    assert patient.simulated and patient.od is None and patient.os.kmax_d > 48

    actions.unassign_exam(clinician, patient.pk, patient.version, exam.pk)
    assert Patient.objects.get().os is None
    assert b"N-1" in client.post(address, {"search": "n-1"}).content
    client.post(address, {"exams": exam.pk, "patient": patient.pk, "eye": "OD", "date": TODAY})
    record = open_record(clinician, patient.pk)
    assert record.assessment(record.latest(Eye.OD)).cornea is not None
    with pytest.raises(actions.Conflict):
        inbox.assign(clinician, [exam.pk], patient.pk)


def test_a_table_that_names_the_files_says_whose_the_scans_are(db):
    [file] = scan_files(device=SIRIUS)
    import_now(file, f"file,patient,birth_date,eye,date,cdva_decimal\n{file.name},A,{BORN},OD,{TODAY},0.7\n")
    assert Exam.objects.get(patient__number="A", eye="OD").measures["cdva_decimal"] == 0.7
    assert StoredFile.objects.count() == 2


def test_what_is_set_aside_stays_out_of_the_inbox(client):
    table = f"{HEADER},,OS,{TODAY},pentacam,52\n"
    import_now(table)
    exam = Exam.objects.get()
    client.post(reverse("assign", args=[exam.pk]), {"exams": exam.pk, "aside": "yes"})
    import_now(table)
    assert not Exam.objects.in_inbox().exists() and str(exam.pk) in client.get("/inbox/?aside").content.decode()


def test_undoing_removes_what_the_import_made_and_keeps_what_people_wrote(preview, decide, clinician):
    add_history("old", [50, 50], last=TODAY - datetime.timedelta(365))
    table = HEADER + "".join(f"{number},{BORN},OD,{TODAY},pentacam,55\n" for number in ("old", "new", "noted"))
    page = decide(preview(table), "confirm")
    noted = Patient.objects.get(number="noted")
    actions.add_entries(clinician, noted.pk, noted.version, [Entry(date=TODAY, note="Seen")])
    assert Patient.objects.get(number="old").od.verdict == "progressing"

    decide(page, "undo")
    assert {each.number: each.od and each.od.verdict for each in Patient.objects.all()} == {
        "old": "stable",
        "noted": None,
    }
    assert not StoredFile.objects.exists()
    assert preview(table).context["tally"]["filed"] == 3


def test_an_import_that_is_cut_off_carries_on_at_the_next_start(preview, client, run_jobs, monkeypatch):
    page = preview(HEADER + "".join(f"P{row // 2},{BORN},OD,202{row % 2}-01-01,pentacam,50\n" for row in range(8)))
    batches.confirm(None, page.context["batch"].pk, page.context["seen"])
    real, calls = work.file_exams, []

    def dying(*arguments):
        calls.append(real(*arguments))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(work, "CHUNK", 3)
        patch.setattr(work, "file_exams", dying)
        run_jobs()
    assert Exam.objects.filter(state="filed").count() == 3 and Patient.objects.count() == 2
    requeue_interrupted()
    run_jobs()
    assert batches.tally(Import.objects.get()) == page.context["tally"]


def test_an_upload_for_a_patient_refuses_someone_elses_scan(clinician):
    patient = actions.add_patient(clinician, number="S-1", birth_date=BORN, simulated=True)
    for files, options, why in (
        (scan_files("S-2"), {}, "patient id is not"),
        (scan_files(born=datetime.date(1991, 1, 1)), {}, "date of birth is not"),
        (scan_files(), {"eye": Eye.OS}, "the eye is OD"),
        (scan_files(device=SIRIUS), {}, "holds no eye"),
    ):
        with pytest.raises(KeratoError, match=why):
            upload_for_patient(clinician, patient.pk, uploads(files), **options)
    assert not StoredFile.objects.exists()
    assert [upload_for_patient(clinician, patient.pk, uploads(scan_files())) for _ in range(2)] == [1, 0]


def test_the_watched_folder_waits_until_a_file_stands_still(tmp_path, run_jobs, clinician, client):
    ClinicSettings.load()
    ClinicSettings.objects.update(watched_folder=str(tmp_path))
    watcher, clock = Watcher(), iter(range(0, 1000, SETTLE_SECONDS))

    def look():
        watcher.look(next(clock))
        run_jobs()
        return Exam.objects.count()

    for share in (0.3, 0.6, 1):
        for file in scan_files():
            (tmp_path / file.name).write_bytes(file.content[: int(share * len(file.content))])
        assert look() == 0 and not Import.objects.exists()
    assert look() == 1

    batches.undo(clinician, Import.objects.get().pk)
    watcher = Watcher()
    (tmp_path / "visits.csv").write_text(f"{HEADER}A,{BORN},OD,{TODAY},pentacam,52\n", encoding="utf-8")
    assert [look(), look(), look()] == [0, 0, 0] and len(list(tmp_path.iterdir())) == 4
    again = batches.reread_failures(clinician, Import.objects.get(stage="confirmed").pk)
    run_jobs()
    assert client.get(reverse("import", args=[again.pk])).context["tally"]["filed"] == 1


def test_text_in_files_stays_text(preview, decide):
    table = f"patient,last_name,birth_date,eye,date,device,kmax_d,<b>x</b>\n<i>,<script>,{BORN},OD,{TODAY},<u>,50,1\n"
    page = preview(ScanFile("<img>.csv", table.encode()))
    for shown in (page, decide(page, "confirm")):
        assert b"&lt;script&gt;" in shown.content
        assert not any(tag in shown.content for tag in (b"<script>", b"<b>", b"<i>", b"<u>", b"<img>"))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (f"patient,side of it,date,device,kmax_d\nA,OD,{TODAY},pentacam,50\n", "give that column the meaning eye."),
        (
            f"{HEADER}A,{BORN},1,{TODAY},pentacam,50\nA,{BORN},2,{TODAY},pentacam,50\n",
            "Give the eye codes, the right first, such as D,I or 1,2",
        ),
        (f"{HEADER}A,{BORN},OD,03/04/2024,pentacam,50\n", "Set the date order."),
    ],
)
def test_the_page_does_not_speak_of_options(preview, table, words):
    assert words in preview(table).context["failures"][0]


def test_many_scans_are_read_on_several_cores_with_the_same_result(db, monkeypatch):
    files = (*scan_files(), *scan_files(eye=Eye.OS), ScanFile("X_OD_01012020_1200_ELE.CSV", b"cut"))
    with monkeypatch.context() as patch:
        patch.setattr(reading, "_WORTH_PROCESSES", 2)
        assert batches.tally(import_now(*files)).items() >= {"filed": 2, "failed": 1}.items()
    assert batches.tally(import_now(*files))["known"] == 2
