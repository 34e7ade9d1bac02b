"""The JSON API: send a scan, score values, read an eye's follow-up. Its answers hold no names or birth dates."""

import datetime
import json
from typing import Annotated, Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from ninja import File, Form, NinjaAPI, Schema, UploadedFile
from ninja.errors import HttpError
from ninja.security import HttpBearer
from pydantic import ConfigDict, Field, StringConstraints

from kerato import __version__
from kerato.assessment.scans import ScanFacts
from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye, Sex
from kerato.domain.hints import without_hints
from kerato.domain.plain import to_plain
from kerato.domain.visit import Clinical
from kerato.readers.tables.clinical import ClinicalRecord
from kerato.web.accounts.access import CLINICAL, EVERYONE, allow, user_of
from kerato.web.disk import is_full
from kerato.web.imports.direct import read_uploads, store_scans
from kerato.web.pages import disk_full
from kerato.web.records.audit import audit
from kerato.web.records.in_use import calculate, models_in_use
from kerato.web.records.models import Exam, FormerId, Patient, User
from kerato.web.records.record import open_record

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120, pattern=r"^[^\x00]*$")]


class Bearer(HttpBearer):
    """Tells the OpenAPI description of tokens. The access middleware has checked the token by now."""

    def authenticate(self, request: HttpRequest, token: str) -> User:
        return user_of(request)


class Note(Schema):
    code: str
    text: str


class Open(Schema):
    """Has the keys of the command line's JSON, of which the chief ones are listed."""

    model_config = ConfigDict(extra="allow")


class Strict(Schema):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Values(Strict):
    model: Text
    device: Text
    measures: dict[str, float] = Field(description="By catalogue name, with positions as the examiner sees them.")
    categories: dict[Text, Text] = Field({}, description="The level of each other input that has levels.")
    eye: Eye | None = None
    sex: Sex | None = None
    keratoconus: bool | None = Field(None, description="A progression risk needs true.")
    cxl: bool | None = None
    surgery: Text | None = None


class Score(Open):
    model: str
    probabilities: dict[str, float] | None
    reason: Note | None


class StoredScan(Schema):
    key: UUID
    new: bool = Field(description="False if it was stored before.")
    state: Exam.State
    patient_key: UUID | None
    waiting_because: str | None
    analysis: dict[str, Any] | None = Field(description="As `kerato analyze --json` gives it, once the scan is filed.")


class Person(Strict):
    patient: Text = Field(description="The clinic's patient id.")
    birth_date: datetime.date | None


class Found(Schema):
    patient_key: UUID


class FollowUp(Open):
    patient: str
    eye: Eye
    verdict: str
    reasons: list[Note]
    kmax_change_d: float | None
    limit_d: float | None
    next_visit: datetime.date | None


api = NinjaAPI(
    title="Kerato",
    version=__version__,
    description="A refusal says why in `detail`. Kerato is not a certified medical device.",
    auth=Bearer(),
    docs_url=None,
    urls_namespace="api",
)


@api.exception_handler(KeratoError)
def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    if is_full(error):
        return disk_full(request)
    return api.create_response(request, {"detail": without_hints(str(error))}, status=422)


@api.post("/scans", response=list[StoredScan], url_name="scans")
def send_scans(
    request: HttpRequest,
    files: File[list[UploadedFile]],
    patient: Form[Text | None] = None,
    birth_date: Form[datetime.date | None] = None,
    eye: Form[Eye | None] = None,
    date: Form[datetime.date | None] = None,
) -> list[dict[str, Any]]:
    """Store the exports of one or more scans. The other fields supply what the files leave out."""
    user, told = user_of(request), ClinicalRecord(patient=patient, birth_date=birth_date, eye=eye, date=date)
    return [_stored_scan(user, *stored) for stored in store_scans(user, "Sent to the API", read_uploads(files, told))]


@api.get("/models", url_name="models")
def list_models(request: HttpRequest) -> list[dict[str, Any]]:
    """The models in use, with their levels, inputs and cards."""
    return [model.model_dump(mode="json", include={"name", "levels", "inputs", "card"}) for model in models_in_use()]


@api.post("/score", response=Score, url_name="score")
def score_values(request: HttpRequest, values: Values) -> JsonResponse:
    """Score typed values with a model in use. An eye that may not be scored gets a reason and no probabilities."""
    models = {model.name: model for model in models_in_use()}
    if (model := models.get(values.model)) is None:
        raise HttpError(404, f"No such model is in use. In use: {', '.join(models) or 'none'}.")
    known = {name: value for name, value in values.measures.items() if name in MEASURES}
    if strange := values.measures.keys() - known.keys() - {term.name for term in model.inputs if not term.levels}:
        raise KeratoError(f"Neither the catalogue nor the model has {json.dumps(sorted(strange)[:10])}.")
    levels = {term.name: term.levels for term in model.inputs if term.levels and term.name != "sex"}
    for name, level in values.categories.items():
        if level not in levels.get(name, ()):
            raise KeratoError(f"'{name}' cannot be '{level}'. The model's categories are {json.dumps(levels)}.")
    ScanFacts(measures=known)  # refuses impossible values
    clinical = Clinical(keratoconus=values.keratoconus, cxl=values.cxl, surgery=values.surgery)
    eye: dict[str, Any] = {"device": values.device, "eye": values.eye, "sex": values.sex, "clinical": clinical}
    return JsonResponse(to_plain(calculate(user_of(request), model, {**values.measures, **values.categories}, **eye)))


@api.post("/patients/find", response=Found, url_name="find")
def find_patient(request: HttpRequest, person: Person) -> dict[str, UUID]:
    """A patient's key, from the id and the date of birth. It is a POST so that neither enters a URL."""
    stated = {"number": person.patient, "birth_date": person.birth_date}
    found = Patient.objects.filter(**stated).first() or get_object_or_404(FormerId, **stated).patient
    audit(user_of(request), "looked up by the API", found)
    return {"patient_key": found.pk}


@api.get("/patients/{uuid:patient_key}/follow-up/{eye}", response=FollowUp, url_name="follow-up")
def read_follow_up(request: HttpRequest, patient_key: UUID, eye: Eye) -> JsonResponse:
    """One eye's verdict. Only a patient under follow-up has a next visit, and a date set by a clinician prevails."""
    record = open_record(user_of(request), patient_key, "api")
    if not record.follow_up or not (followed := record.follow_up.of(eye)):
        raise Http404
    patient = record.patient
    set_by_hand = {"next_visit": patient.date_set, "overdue": patient.overdue} if patient.date_set else {}
    return JsonResponse(to_plain(followed.to_json() | set_by_hand))


def _stored_scan(user: User, exam: Exam, new: bool) -> dict[str, Any]:
    analysis = None
    if exam.patient_id:
        record = open_record(user, exam.patient_id, "api")
        # A file's name can hold the patient's.
        analysis = (
            to_plain(record.assessment(found)) | {"source": str(exam.pk)} if (found := record.find(exam.pk)) else None
        )
    state = {"state": exam.state, "patient_key": exam.patient_id, "waiting_because": exam.waiting_because or None}
    return {"key": exam.pk, "new": new, **state, "analysis": analysis}


def guarded_urls() -> tuple[list[Any], str, str]:
    """The description is read in a signed-in browser or with a token; the rest needs a token."""
    patterns, application, namespace = api.urls
    for pattern in patterns:
        assert isinstance(pattern, URLPattern)
        described = pattern.name == "openapi-json"
        roles = EVERYONE if described or pattern.name in ("models", "score") else CLINICAL
        allow(roles, by_token=True, by_session=described)(pattern.callback)
    return patterns, application, namespace
