"""`kerato follow-up`."""

import datetime
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kerato.api.places import Place, as_paths
from kerato.api.visits import Gathered, VisitSource, gather_visits
from kerato.assessment.follow_up import EyeFollowUp, PatientFollowUp, by_urgency, follow_patients
from kerato.assessment.follow_up.unread import with_unread
from kerato.clinical.intervals import DEFAULT_INTERVALS, Intervals
from kerato.clinical.limits import ClinicLimits
from kerato.domain.bulk import in_bulk
from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.files import check_places, write_whole
from kerato.domain.ids import id_key
from kerato.domain.listing import Listing
from kerato.domain.progress import Progress, no_progress
from kerato.domain.table import TableAccount, TableOptions
from kerato.domain.visit import Visit
from kerato.readers.tables.dates import parse_date

if TYPE_CHECKING:
    from kerato.models.file import Model


@dataclass(frozen=True)
class FollowUp(Listing[EyeFollowUp]):
    """Indexes and iterates as its eyes do, the most urgent first."""

    eyes: tuple[EyeFollowUp, ...]
    patients: tuple[PatientFollowUp, ...]
    today: datetime.date
    failures: tuple[str, ...]
    notes: tuple[Note, ...]
    accounts: tuple[TableAccount, ...]

    def to_json(self) -> tuple[EyeFollowUp, ...]:
        return self.eyes


@in_bulk()
def follow_up(
    paths: VisitSource,
    *,
    device: str | None = None,
    patient: str | None = None,
    clinical: Place | None = None,
    limits: Place | Iterable[Place] | None = None,
    model: Place | None = None,
    today: str | datetime.date | None = None,
    intervals: Intervals = DEFAULT_INTERVALS,
    report: Place | None = None,
    table_options: TableOptions | None = None,
    jobs: int | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> FollowUp:
    """For each eye in tables of visits, Pentacam summary files or scans: is it progressing, and when is it due.

    A file that fails is listed in `failures`, and the rest go on. If none succeeds, a KeratoError is raised.
    """
    outputs = [] if report is None else [Path(report)]
    if outputs and outputs[0].suffix.lower() not in (".html", ".pdf"):
        raise KeratoError(f"--report is '{report}'. Its name must end in .html or .pdf.")
    check_places(*outputs, force=force)
    as_of = _date(today, table_options)
    own_limits = _limits(limits)
    risk_model = None if model is None else _risk_model(model)
    gathered = gather_visits(
        paths,
        device=device,
        other_devices=False,
        clinical=clinical,
        options=table_options,
        keep_corneas=bool(outputs),
        outputs=outputs,
        jobs=jobs,
        progress=progress,
    )
    _check_limits_apply(own_limits, gathered.visits)
    visits = gathered.visits if patient is None else _of_patient(gathered.visits, patient.strip())
    found = follow_patients(visits, today=as_of, limits=own_limits, intervals=intervals, model=risk_model)
    patients = with_unread(found, gathered.unread)
    for path in outputs:
        _write_report(path, patients, as_of, gathered)
    return FollowUp(
        tuple(by_urgency(patients)),
        tuple(patients),
        as_of,
        tuple(gathered.failures),
        tuple(gathered.notes),
        tuple(gathered.accounts),
    )


def _date(today: str | datetime.date | None, options: TableOptions | None) -> datetime.date:
    if isinstance(today, str):
        try:
            return parse_date(today, options.date_order if options else None)
        except KeratoError as error:
            raise KeratoError(f"--today: {error}") from None
    return today.date() if isinstance(today, datetime.datetime) else today or datetime.date.today()


def _limits(given: Place | Iterable[Place] | None) -> list[ClinicLimits]:
    if not given:
        return []
    from kerato.clinical.limits_file import read_limits  # brings in pydantic

    limits = [read_limits(path) for path in as_paths(given)]
    if len({own.device for own in limits}) < len(limits):
        raise KeratoError("Two --limits files are for the same device. Keep one.")
    return limits


def _check_limits_apply(limits: Sequence[ClinicLimits], visits: Sequence[Visit]) -> None:
    for own in limits:
        if not any(visit.device == own.device for visit in visits):
            devices = " or ".join(sorted({device_label(visit.device) for visit in visits}))
            raise KeratoError(
                f"The limits are for the {device_label(own.device)}, and the visits are from the {devices}. "
                "A device's noise says nothing of another's: leave them out (--limits), or measure this device."
            )
        if not any(own.applies_to(visit.device, visit.simulated) for visit in visits):
            raise KeratoError("Limits from simulated eyes judge no real one. Leave them out (--limits).")


def _risk_model(name: Place) -> "Model":
    from kerato.models.file import load_model

    model = load_model(str(name))
    if not model.is_risk:
        remedy = "Give a model from `kerato study progression`."
        raise KeratoError(located("this model stages eyes, and predicts no progression", file=name, remedy=remedy))
    return model


def _of_patient(visits: list[Visit], patient: str) -> list[Visit]:
    ids = {visit.patient for visit in visits if visit.patient}
    if meant := {patient} & ids or {each for each in ids if id_key(each) == id_key(patient)}:
        return [visit for visit in visits if visit.patient in meant]
    close = difflib.get_close_matches(patient, ids, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else "Here --patient takes one patient's id."
    raise KeratoError(f"No visit has the patient id '{patient}'. {hint}")


def _write_report(path: Path, patients: Sequence[PatientFollowUp], today: datetime.date, gathered: Gathered) -> None:
    from kerato.reports.follow_up.report import follow_up_html, follow_up_pdf

    # Counts only: a report on one patient must not name another's files.
    others = {visit.patient for visit in gathered.visits if visit.patient} - {each.patient for each in patients}
    lost = {"Files": len(gathered.failures), "Rows": sum(row.patient not in others for row in gathered.unread)}
    notes = [f"{what} that could not be read: {n:,}. A verdict may lack a visit." for what, n in lost.items() if n]
    render = follow_up_pdf if path.suffix.lower() == ".pdf" else follow_up_html
    write_whole(path, render(patients, today=today, corneas=gathered.corneas, notes=notes))
