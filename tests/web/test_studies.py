"""Studies through the pages, from a table to a model or limits in use."""

import csv
import datetime
import io
import re
import zipfile

import pytest
from django.urls import reverse

from kerato.domain.scan import ScanFile
from kerato.models.file import load_model, model_text
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort
from kerato.web.records import actions
from kerato.web.records.in_use import models_in_use
from kerato.web.records.models import Adopted, Entry, EyeStatus, Job, Patient, StoredFile, Study
from kerato.web.studies import work
from kerato.web.studies.cohorts import eyes_table
from tests.web.helpers import TODAY, add_history, days_ago, import_now, uploads

STAGING = {"device": "sirius", "outcome": "grade", "levels": "healthy,early,mild", "preset": "emklas", "seed": 0}


def start(client, kind, table=None, **fields):
    files = {"table": uploads([ScanFile("eyes.csv", csv_bytes(table))])} if table is not None else {}
    response = client.post(reverse("study-new", args=[kind, "table" if files else "records"]), fields | files)
    assert response.status_code == 302, response.context["form"].errors
    return Study.objects.latest("created")


def finished(study):
    study.refresh_from_db()
    assert study.state == Job.State.DONE, study.error
    return study


def test_a_staging_study_is_corrected_read_put_into_use_and_taken_back(signed_in, researcher, administrator, run_jobs):
    client, admin = signed_in(researcher), signed_in(administrator)
    mistyped = start(client, "staging", staging_cohort(90), **STAGING | {"outcome": "grde"})
    run_jobs()
    assert b"Did you mean" in client.get(reverse("study", args=[mistyped.pk])).content
    client.post(reverse("study-again", args=[mistyped.pk]), STAGING)
    run_jobs()
    study = finished(Study.objects.latest("created"))

    report = client.get(reverse("study-report", args=[study.pk]))
    assert report["Content-Security-Policy"].startswith("default-src 'none'") and b"<script" not in report.content
    with zipfile.ZipFile(io.BytesIO(client.get(reverse("study-files", args=[study.pk])).getvalue())) as archive:
        assert {"model.json", "results.json", "report.html"} <= set(archive.namelist())
    assert b"An administrator can put it into use" in client.get(reverse("study", args=[study.pk])).content

    assert b"Now in use" in admin.post(reverse("study-adopt", args=[study.pk]), follow=True).content
    [model] = models_in_use()
    assert model.card.simulated and model.card.devices == ("sirius",)
    admin.post(reverse("in-use-switch", args=[Adopted.objects.get().pk]), {"decision": "take_back"})
    assert models_in_use() == ()


def test_a_tables_columns_are_shown_and_corrected_before_the_study(signed_in, researcher, run_jobs):
    client, table = signed_in(researcher), staging_cohort(90).rename(columns={"q_front_8mm": "<b>Shape"})
    chosen = {"table": uploads([ScanFile("eyes.csv", csv_bytes(table))])}
    part = client.post(
        reverse("study-new", args=["staging", "table"]), STAGING | chosen, headers={"X-Kerato-Part": "1"}
    )
    assert re.search(r'&lt;b&gt;Shape">\s*<select[^>]*>\s*<option value="">Not recognised', part.text)
    assert not Study.objects.exists()

    unread = start(client, "staging", table, **STAGING)
    run_jobs()
    page = client.get(reverse("study", args=[unread.pk])).text
    assert "q_front_8mm" in page and "--column" not in page
    corrected = {"header": ["grade", "<b>Shape"], "meaning": ["", "q_front_8mm"]}
    client.post(reverse("study-again", args=[unread.pk]), STAGING | corrected)
    study = Study.objects.latest("created")
    assert study.options["columns"] == {"<b>Shape": "q_front_8mm"}
    assert 'value="q_front_8mm" selected' in client.get(reverse("study-again", args=[study.pk])).text


def test_studies_on_the_records_change_the_worklist_and_name_nobody(signed_in, administrator, run_jobs, settings):
    settings.DEMO = True
    table = visit_cohort(patients=45, seed=1, visits=3).assign(last_name="Testsurname")
    import_now(csv_bytes(table).decode())
    client = signed_in(administrator)
    published = set(EyeStatus.objects.values_list("limit_d", flat=True))
    repeatability = start(client, "repeatability", device="pentacam", seed=0)
    progression = start(
        client, "progression", device="pentacam", seed=0, learners="glm", filters="none", predictors="age_years,kmax_d"
    )
    run_jobs()
    finished(repeatability), finished(progression)
    secrets = {"Testsurname", *table["patient"], *table["birth_date"].astype(str)}
    for file in StoredFile.objects.filter(job__in=[repeatability, progression]):
        assert not any(secret.encode() in file.content for secret in secrets), file.name

    client.post(reverse("study-adopt", args=[repeatability.pk]))
    run_jobs()
    assert set(EyeStatus.objects.values_list("limit_d", flat=True)) - published
    client.post(reverse("in-use-switch", args=[Adopted.objects.get().pk]), {"decision": "take_back"})
    run_jobs()
    assert set(EyeStatus.objects.values_list("limit_d", flat=True)) == published


def test_a_validation_extends_a_model_to_another_device(signed_in, administrator, run_jobs):
    client = signed_in(administrator)
    eyes = staging_cohort(60, seed=3, device="galilei")
    study = start(
        client,
        "validation",
        eyes,
        device="other",
        device_name="Galilei",
        model="builtin:emklas-demo",
        outcome="grade",
        seed=0,
    )
    run_jobs()
    client.post(reverse("study-adopt", args=[finished(study).pk]))
    assert models_in_use()[0].card.devices[-1] == "galilei"


def test_a_cancelled_study_stores_nothing(signed_in, clinician, researcher, run_jobs, monkeypatch, settings):
    client = signed_in(clinician)
    study = start(client, "staging", staging_cohort(60), **STAGING)
    address = reverse("study-decide", args=[study.pk])
    assert signed_in(researcher).post(address, {"decision": "cancel"}).status_code == 404, "it may hold names"
    real = work._table

    def cancelled_once_running(*arguments):
        client.post(address, {"decision": "cancel"})
        return real(*arguments)

    monkeypatch.setattr(work, "_table", cancelled_once_running)
    run_jobs()
    assert Study.objects.get().state == Job.State.CANCELLED and not StoredFile.objects.filter(is_output=True).exists()
    assert not (settings.SITE.scratch / str(study.pk)).exists()


def test_the_export_keeps_intervals_and_drops_identities(signed_in, researcher, clinician, run_jobs):
    patient = add_history("ID-4711", [50, 52])
    entries = [Entry(eye="OD", date=days_ago(100), treatment="cxl", note="A private remark")]
    actions.add_entries(clinician, patient.pk, patient.version, entries)
    add_history("simulated", [50], simulated=True)
    client = signed_in(researcher)
    address = client.post(reverse("studies")).url
    run_jobs()
    text = client.get(f"{address}files/").getvalue().decode("utf-8-sig")
    assert not any(
        word in text for word in ("ID-4711", "Testsurname", "private", "1990", patient.pk.hex[:8], str(TODAY))
    )
    first, second = csv.DictReader(io.StringIO(text))
    dates = [datetime.date.fromisoformat(day) for day in (first["date"], first["cxl_date"], second["date"])]
    assert [(dates[-1] - date).days for date in dates] == [365, 100, 0] and first["patient"] == second["patient"]


def test_staging_labels_come_from_a_clinicians_diagnosis(clinician):
    def diagnose(number, eye, keratoconus, cdva):
        patient = add_history(number, [55 if keratoconus else 44], eye=eye)
        entry = Entry(eye=eye, date=TODAY, measures={"cdva_decimal": cdva}, facts={"keratoconus": keratoconus})
        actions.add_entries(clinician, patient.pk, patient.version, [entry])

    for case in (("A", "OD", False, 1), ("B", "OD", True, 0.9), ("B", "OS", False, 1), ("C", "OS", True, 0.6)):
        diagnose(*case)
    add_history("pattern only", [58])
    numbers = dict(Patient.objects.values_list("pseudonym", "number"))
    rows = csv.DictReader(io.StringIO(eyes_table("pentacam").decode("utf-8-sig")))
    assert sorted((numbers[row["patient"]], row["stage"]) for row in rows) == [
        ("A", "healthy"),
        ("B", "early"),
        ("C", "mild"),
    ]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda text: text, b"Now in use"),
        (lambda text: text[:200], b"not valid JSON"),
        (lambda text: text.replace('"orbscan"', '"sirius"'), b"checksum"),
        (lambda text: re.sub(r',\s*"checksum".*', "", text).replace('"auc_low": 0.', '"auc_low": 0.4'), b"beat chance"),
    ],
)
def test_an_uploaded_model_is_checked(signed_in, administrator, change, told):
    file = ScanFile("model.json", change(model_text(load_model("orbscan-screening"))).encode())
    page = signed_in(administrator).post(reverse("in-use-add"), {"file": uploads([file]), "kind": "model"}, follow=True)
    assert told in page.content and len(models_in_use()) == (told == b"Now in use")


def test_a_risk_model_reaches_the_stored_status_of_simulated_eyes_only(signed_in, administrator, run_jobs):
    for number in ("real", "simulated"):
        add_history(number, [56], simulated=number == "simulated")
    signed_in(administrator).post(reverse("in-use-add"), {"builtin": "progression-demo"})
    run_jobs()
    assert [patient.od.risk is None for patient in Patient.objects.order_by("number")] == [True, False]
