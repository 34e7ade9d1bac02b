from django.urls import path

from kerato.web.clinic import calculator, changes, merge, patient, worklist
from kerato.web.erasure.views import erase_page

_PATIENT = "patients/<uuid:pk>/"

urlpatterns = [
    path("", worklist.worklist_page, name="worklist"),
    path("calculator/", calculator.calculator_page, name="calculator"),
    path("calculator/<uuid:pk>/<uuid:exam>/", calculator.calculator_from_scan, name="calculator-from-scan"),
    path("patients/new/", changes.add_patient, name="patient-add"),
    path(_PATIENT, patient.patient_page, name="patient"),
    path(_PATIENT + "record.pdf", patient.record_pdf, name="patient-pdf"),
    path(_PATIENT + "details/", changes.edit_details, name="patient-details"),
    path(_PATIENT + "merge/", merge.find_other, name="patient-merge-find"),
    path(_PATIENT + "merge/<uuid:other>/", merge.merge_page, name="patient-merge"),
    path(_PATIENT + "erase/", erase_page, name="patient-erase"),
    path(_PATIENT + "examination/", changes.record_examination, name="patient-examination"),
    path(_PATIENT + "treatment/", changes.record_treatment, name="patient-treatment"),
    path(_PATIENT + "note/", changes.add_note, name="patient-note"),
    path(_PATIENT + "upload/", changes.upload_scan, name="patient-upload"),
    path(_PATIENT + "date/", changes.set_date, name="patient-date"),
    path(_PATIENT + "follow-up/", changes.decide_follow_up, name="patient-follow-up"),
    path(_PATIENT + "entries/<uuid:entry>/withdraw/", changes.withdraw_entry, name="entry-withdraw"),
    path(_PATIENT + "exams/<uuid:exam>/", patient.patient_page, name="exam"),
    path(_PATIENT + "exams/<uuid:exam>/drawings/", patient.drawings, name="exam-drawings"),
    path(_PATIENT + "exams/<uuid:exam>/since/<uuid:earlier>/", patient.differences, name="exam-differences"),
    path(_PATIENT + "exams/<uuid:exam>/decide/", changes.decide_exam, name="exam-decide"),
]
