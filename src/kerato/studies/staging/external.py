"""Adding a second table's validation to a finished study."""

from dataclasses import replace

from kerato.domain.errors import Note
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.rows import patient_column
from kerato.studies.staging.result import StagingStudy
from kerato.studies.staging.verdict import with_verdict
from kerato.studies.validation import Validation


def with_validation(study: StagingStudy, validation: Validation, patient: str | None) -> StagingStudy:
    model, notes = validation.model, study.notes
    shared = len(_ids(study.cohort, patient) & _ids(validation.cohort, patient))
    if shared and all(note.code != "training_eyes" for note in validation.notes):
        text = (
            f"{shared:,} of the second table's patient ids are also in the first. If they are the same people, it is "
            "not an independent test, and its figures flatter the model."
        )
        model = model.with_card(limits=(*model.card.limits, text))
        notes = (*notes, Note("shared_patients", text))
    return with_verdict(replace(study, validation=validation, model=model, notes=notes))


def _ids(cohort: Cohort, patient: str | None) -> set[str]:
    column = patient_column(cohort.reading.columns, patient, cohort.source)
    return set(cohort.frame[column].dropna().str.casefold()) if column else set()
