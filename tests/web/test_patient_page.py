import re
import uuid

import pytest

from kerato.domain.eye import Eye
from kerato.web.records.models import Entry, Exam, Patient
from tests.reports.eyes import pdf_pages
from tests.web.helpers import TODAY, add_history, days_ago, scan_files, uploads
from tests.web.pages import text_of


class Chart:
    """One patient's pages, used by a clinician who always has the newest version unless `version` is given."""

    def __init__(self, client, patient):
        self.client, self.patient, self.url = client, patient, f"/patients/{patient.pk}/"

    def read(self, path=""):
        return text_of(self.client.get(self.url + path))

    def send(self, path, **fields):
        self.patient.refresh_from_db()
        return text_of(self.client.post(self.url + path, {"version": self.patient.version, **fields}, follow=True))

    def pdf(self):
        return " ".join(pdf_pages(self.client.get(self.url + "record.pdf").getvalue()))

    def exam(self, index):
        return f"exams/{list(Exam.objects.filter(patient=self.patient).order_by('date', 'eye'))[index].pk}/"


@pytest.fixture
def chart(signed_in, clinician):
    return Chart(signed_in(clinician), add_history("S-1", [52, 52.2, 55]))


def test_an_absent_eye_is_not_measured_and_the_right_eye_comes_first(signed_in, clinician):
    chart = Chart(signed_in(clinician), add_history("L", [52, 55], eye="OS"))
    assert re.search(r"Right eye \(OD\): not measured Left eye \(OS\): Progressing", chart.read())
    assert re.search(r"Right eye \(OD\) not measured Left eye \(OS\).{0,3}Progressing", chart.pdf())


def test_each_acuity_stands_under_its_own_eye(chart):
    add_history("S-1", [50], eye="OS")
    typed = {"OD-cdva_decimal": "6/6", "OS-cdva_decimal": "0,52", "OS-cylinder_d": "−2,75", "OS-scar": "false"}
    page = chart.send("examination/", date=TODAY, scale="logmar", **typed)
    assert re.search(r"Right \(OD\) Left \(OS\).*\(CDVA\) 1\.00 0\.30", page)
    left = Entry.objects.get(eye="OS")
    assert left.measures["cylinder_d"] == -2.75 and left.facts == {"scar": False}
    assert 'value="logmar" selected' in chart.client.get(chart.url + "examination/").text


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"OD-cdva_decimal": "1.0"}, "decimal or logMAR"),
        ({"OD-sphere_d": "-275"}, "Sphere runs from"),
        ({"OD-sphere_d": "nan"}, "Enter a number"),
        ({}, "Nothing is filled in"),
        ({"OD-scar": "true", "date": days_ago(-1)}, "in the future"),
        ({"OD-scar": "true", "date": "03/04/2024"}, "valid date"),
        ({"OD-scar": "true", "date": "1950-01-01"}, "before the patient's birth"),
    ],
)
def test_a_doubtful_examination_is_refused(chart, typed, problem):
    assert problem in chart.send("examination/", **{"date": TODAY, **typed})
    assert not Entry.objects.exists()


def test_a_colleagues_change_is_shown_and_what_was_typed_is_kept(chart):
    seen = chart.patient.version
    chart.send("note/", note="Theirs")
    page = chart.send("note/", note="Mine", version=seen)
    assert all(words in page for words in ("changed after you opened it", "Theirs", "Mine"))
    assert "changed after you opened it" in chart.send("follow-up/", decision="enrol", version=seen)
    assert Entry.objects.count() == 1 and not Patient.objects.get().enrolled


def test_a_typing_slip_does_not_hide_a_colleagues_change(chart):
    seen = chart.patient.version
    chart.send("note/", note="Theirs")
    assert f'name="version" value="{seen}"' in chart.client.post(chart.url + "details/", {"version": seen}).text


def test_follow_up_decisions(chart):
    assert "Acknowledge alert" in chart.send("follow-up/", decision="enrol")
    page = chart.send("follow-up/", decision="acknowledge")
    assert "Acknowledge alert" not in page and "(OD): Progressing" in page
    assert "has passed" in chart.send("date/", date=days_ago(1))
    assert "set by a clinician; the rule gives" in chart.send("date/", date=days_ago(-200))
    assert "set by a clinician" in chart.pdf()
    assert "Enrol in follow-up" in chart.send("follow-up/", decision="discharge")


def test_refraction_is_read_as_it_is_written_down(chart):
    typed = {"OD-sphere_d": "Plano", "OD-cylinder_d": "-1.25 D", "OS-sphere_d": "+0,50", "OS-cylinder_d": "DS"}
    chart.send("examination/", date=TODAY, **typed)
    assert [entry.measures for entry in chart.patient.entry_set.order_by("eye")] == [
        {"sphere_d": 0, "cylinder_d": -1.25},
        {"sphere_d": 0.5, "cylinder_d": 0},
    ]


def test_decisions_on_a_scan_change_the_verdict_and_can_be_undone(chart):
    decide = chart.exam(-1) + "decide/"
    assert "(OD): Kmax stable" in chart.send(decide, decision="reject")
    assert "(OD): Progressing" in chart.send(decide, decision="undecide")
    assert "(OD): Undetermined" in chart.send(decide, decision="reset")
    assert "(OD): Progressing" in chart.send(decide, decision="unreset")
    assert "Whose exam is this?" in chart.send(decide, decision="unassign")
    assert "(OD): Kmax stable" in chart.read()
    assert re.search(r"What was shown.* OD Kmax stable.* OD Undetermined.* OD Progressing", chart.read())


def test_the_trends_follow_every_change_to_the_record(chart):
    def trends():
        return re.search('class="trends" src="(.*?)"', chart.client.get(chart.url).text)[1]

    before = trends()
    assert trends() == before
    chart.send(chart.exam(0) + "decide/", decision="reject")
    assert trends() != before


def test_an_older_scan_is_marked_as_such(chart):
    assert "Not the latest scan" not in chart.read()
    assert re.search(r"Not the latest scan.* Kmax 52\.00 D", chart.read(chart.exam(0)))


def test_an_older_scans_conclusions_go_on_record_once(chart):
    chart.read(chart.exam(0))
    shown = chart.read(chart.exam(0)).split("What was shown")[1]
    assert shown.count("OD Scan of") == 1 and shown.count("OD Progressing") == 1


def test_an_entry_is_read_back_and_says_when_it_belongs_to_no_scan(chart):
    page = chart.send("examination/", date=TODAY, scale="logmar", **{"OD-cdva_decimal": "1.0"})
    assert "Saved. Right eye (OD): Corrected acuity (CDVA) 0.10" in page and "no scan within" not in page
    page = chart.send("examination/", date=days_ago(100), **{"OD-cdva_decimal": "6/6"})
    assert "right eye has no scan within 14 days" in page and "Entered without a scan" in page


def test_a_scan_from_before_surgery_is_marked_here_and_in_the_calculator(signed_in, clinician):
    chart = Chart(signed_in(clinician), add_history("S-1", [55], last=days_ago(100)))
    assert "Pentacam Before graft" not in chart.send("treatment/", eyes="OD", treatment="graft", date=days_ago(-30))
    assert "Pentacam Before graft" in chart.send("treatment/", eyes="OD", treatment="graft", date=days_ago(30))
    assert "Before graft" in text_of(chart.client.get(f"/calculator/{chart.patient.pk}/{Exam.objects.get().pk}/"))


def test_a_treatment_restarts_follow_up_until_it_is_withdrawn(chart):
    assert "(OD): Progressing" not in chart.send("treatment/", eyes="OD", treatment="cxl", date=days_ago(100))
    assert "(OD): Progressing" in chart.send(f"entries/{Entry.objects.get().pk}/withdraw/", decision="withdraw")


def test_a_new_patient_gets_a_page_a_pdf_and_scans(signed_in, clinician):
    client, name = signed_in(clinician), '<b>#panic("x")'
    client.post("/patients/new/", {"number": "S-1", "last_name": name})
    assert "Another patient has the id" in text_of(client.post("/patients/new/", {"number": "S-1"}))
    chart = Chart(client, Patient.objects.get())
    assert name in chart.read() and name in chart.pdf()
    assert "Corrected-name" in chart.send("details/", number="S-1", last_name="Corrected-name")
    assert "at least one file" in chart.send("upload/")
    assert "not this patient's" in chart.send("upload/", exports=uploads(scan_files("S-2")))


def test_uploaded_scans_are_drawn_and_compared_within_one_eye(signed_in, clinician):
    chart = Chart(signed_in(clinician), Patient.objects.create(number="S-1", simulated=True))
    files = [*scan_files(date=days_ago(365), stage="early"), *scan_files(), *scan_files(eye=Eye.OS)]
    assert "Scans added: 3" in chart.send("upload/", exports=uploads(files))
    assert "already holds" in chart.send("upload/", exports=uploads(files))
    parts = [chart.client.get(url).text for url in re.findall(r'data-load="([^"]+)"', chart.client.get(chart.url).text)]
    right, left, change = parts
    assert "Thickness, right eye" in right and "Thickness, left eye" in left and "data-figure" in left
    assert "Change in thickness, right eye" in change
    across_eyes = chart.exam(2) + chart.exam(0).replace("exams", "since")
    assert chart.client.get(chart.url + across_eyes).status_code == 404


def test_a_request_that_no_page_makes_is_refused(chart):
    other = Chart(chart.client, add_history("S-2", [45]))
    for path in (other.exam(0), f"exams/{uuid.uuid4()}/", chart.exam(0) + "drawings/"):
        assert chart.client.get(chart.url + path).status_code == 404
    for fields in ({"decision": "enrol"}, {"decision": "delete", "version": 0}):
        assert chart.client.post(chart.url + "follow-up/", fields).status_code == 400
