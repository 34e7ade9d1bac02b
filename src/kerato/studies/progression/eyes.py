"""The study's eyes: labelled from their visits, or from a table that has the outcome already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerato.clinical.limits import ClinicLimits
from kerato.domain.catalogue import MEASURES, TRUTH_PREFIX
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, located
from kerato.domain.table import TableOptions
from kerato.models.tables import text_column
from kerato.readers.tables import Source, open_table
from kerato.readers.tables.visits import read_visits
from kerato.stats.groups import GroupTable, compare_groups
from kerato.studies import progression_cohort
from kerato.studies.cohort import Cohort, build_cohort, read_for_study
from kerato.studies.cohort.predictors import Predictors, are_named, choose, unused_note
from kerato.studies.cohort.rows import patient_column
from kerato.studies.progression_cohort import OUTCOME, PROGRESSIVE, ProgressionCohort

_DESCRIBED = ("age_years", "kmax_d", "k2_d", "k1_d")  # as in the paper's Table 1


@dataclass(frozen=True)
class StudyEyes:
    cohort: Cohort
    patient: str | None  # the column of ids
    labelling: ProgressionCohort | None = None  # None where the table had the outcome

    @property
    def definition(self) -> str:
        if self.labelling:
            return self.labelling.definition
        return (
            f"The event is '{self.cohort.levels[1]}' in the table's column '{self.cohort.outcome}'. "
            "Kerato takes it to mean progression within 12 months, and cannot check how it was decided."
        )

    @property
    def patient_ids(self) -> list[str | None]:
        return text_column(self.cohort.frame, self.patient).tolist() if self.patient else [None] * len(self.cohort.y)

    def follow_up(self, name: str) -> np.ndarray | None:
        return self.labelling.follow_up.loc[self.cohort.rows, name].to_numpy() if self.labelling else None

    def baseline_table(self, patients: np.ndarray | None, seed: int) -> GroupTable:
        cohort = self.cohort
        variables = {f"{MEASURES[name].label}, {MEASURES[name].unit}": cohort.numbers(name) for name in _DESCRIBED}
        variables["Sex"] = cohort.sex
        variables["Eye"] = text_column(cohort.frame, "eye") if "eye" in cohort.frame else None
        variables["Follow-up, months"] = self.follow_up("follow_up_months")
        known = {label: values for label, values in variables.items() if values is not None}
        return compare_groups(known, cohort.y, cohort.levels, patients=patients, seed=seed)


def labelled_eyes(
    source: Source,
    options: TableOptions | None,
    *,
    device: str,
    outcome: str,
    positive: str,
    patient: str | None,
    predictors: Predictors,
) -> StudyEyes:
    table = read_for_study(source, options, outcome=outcome, patient=patient, predictors=predictors, for_risk=True)
    cohort = build_cohort(
        table, outcome=outcome, device=device, positive=positive, patient=patient, predictors=predictors, impute=True
    )
    return StudyEyes(cohort, patient_column(table.columns, patient, table.source))


def followed_eyes(
    source: Source,
    options: TableOptions | None,
    *,
    device: str,
    patient: str | None,
    predictors: Predictors,
    paper: bool,
    limits: Sequence[ClinicLimits] = (),
) -> StudyEyes:
    options = options or TableOptions()
    if patient is not None and patient.strip().casefold() == "none":
        raise KeratoError("Visits are joined by patient, so they need a column of patient ids (--patient).")
    if patient is not None:
        options = _with_patient_column(source, options, patient)
    sheet = open_table(source, options)
    if lacking := [name for name in ("patient", "eye", "date", "kmax_d") if name not in sheet.names]:
        problem = f"As a table of visits, it lacks {', '.join(lacking)}"
        remedy = (
            "Give each such column its meaning (--column THEIRS=ours). If the table has the outcome instead, "
            "name the outcome column and its label for progression (--outcome COL --positive LABEL)."
        )
        raise KeratoError(located(problem, file=sheet.source, remedy=remedy))
    names = choose(sheet.columns, predictors, ["patient"], sheet.source)
    visits = read_visits(sheet, device=device, extra=names, strict=False)
    labelling = progression_cohort.label_eyes(visits.table, device=parse_device(device), paper=paper, limits=limits)
    truth = [name for name in sheet.names if name.startswith(TRUTH_PREFIX)]
    unused = unused_note(sheet.columns, [*names, *truth], predictors)
    if are_named(predictors):
        predictors = [labelling.duplicates.get(name, name) for name in names]
        if absent := [name for name in predictors if name not in labelling.table.frame]:
            problem = "No baseline scan has a value here that can be a predictor"
            raise KeratoError(
                located(
                    problem, file=sheet.source, column=absent[0], remedy="Take it out of the predictors (--predictors)."
                )
            )
    cohort = build_cohort(
        labelling.table, outcome=OUTCOME, device=device, positive=PROGRESSIVE, predictors=predictors, impute=True
    )
    notes = [*labelling.notes, *unused, *cohort.notes]
    return StudyEyes(replace(cohort, reading=visits.table.account, notes=tuple(notes)), "patient", labelling)


def _with_patient_column(source: Source, options: TableOptions, patient: str) -> TableOptions:
    sheet = open_table(source, options)
    name = sheet.resolve(patient)
    meanings = {"patient": "ignore", name: "patient"}
    mapped = {column.header: meanings[column.name] for column in sheet.columns if column.name in meanings}
    return replace(options, columns={**options.columns, **mapped})
