"""Adding a second table's validation to a finished study."""

from dataclasses import replace

from kerato.domain.errors import Note
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.rows import patient_column
from kerato.studies.staging.result import StagingStudy
from kerato.studies.staging.verdict import with_verdict
from kerato.studies.validation import Validation


def with_validation(study: StagingStudy, validation: Validation, patient: str | None) -> StagingStudy:
    """The result goes on the model's card only if the two tables share no patient."""
    shared = len(_ids(study.cohort, patient) & _ids(validation.cohort, patient))
    if not shared:
        return with_verdict(replace(study, validation=validation, model=validation.model))
    text = (
        f"{shared:,} patient ids are in both tables. If they are the same people, the second table is not an "
        "independent test, so its result is left off the model's card. Remove them, or give them ids of their own."
    )
    return with_verdict(replace(study, validation=validation, notes=(*study.notes, Note("shared_patients", text))))


def _ids(cohort: Cohort, patient: str | None) -> set[str]:
    column = patient_column(cohort.reading.columns, patient, cohort.source)
    return set(cohort.frame[column].dropna().str.casefold()) if column else set()
