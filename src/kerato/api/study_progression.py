"""`kerato study progression`."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from kerato.clinical.limits_file import read_limits
from kerato.domain.errors import KeratoError
from kerato.domain.progress import Progress, no_progress
from kerato.domain.table import TableOptions
from kerato.readers.tables import Source
from kerato.reports.progression.report import progression_report
from kerato.reports.study.folder import check_outputs, study_name, write_study
from kerato.stats.nested.plan import FILTERS, LEARNERS, Plan, parse_names
from kerato.stats.nested.runner import Execution
from kerato.studies.progression.eyes import StudyEyes, followed_eyes, labelled_eyes
from kerato.studies.progression.result import ProgressionStudy
from kerato.studies.progression.study import run_study
from kerato.studies.protocol import is_paper

CHECKPOINT = ".checkpoint"

Names = str | Sequence[str] | None


def study_progression(
    table: Source,
    *,
    device: str,
    out: str | Path,
    outcome: str | None = None,
    positive: str | None = None,
    patient: str | None = None,
    predictors: Names = None,
    learners: Names = None,
    filters: Names = None,
    protocol: str | None = None,
    seed: int = 0,
    outer_folds: int = Plan.outer_folds,
    inner_folds: int = Plan.inner_folds,
    trees: int = Plan.trees,
    keep: int | None = None,
    shuffles: int = Plan.shuffles,
    limits: str | Path | None = None,
    figures: str = "svg",
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    table_options: TableOptions | None = None,
    progress: Progress = no_progress,
    on_eyes: Callable[[StudyEyes], None] | None = None,
) -> ProgressionStudy:
    """Fit and validate a model of 12-month progression, and write it to `out` with its report and tables.

    Without `outcome`, the table holds visits and Kerato labels each eye. Called again after an interruption, with the
    same data and settings, the study resumes. `on_eyes` is shown the eyes before the long work starts.
    """
    out = Path(out)
    plan = Plan(
        learners=parse_names(learners, LEARNERS, "learner"),
        filters=parse_names(filters, FILTERS, "filter"),
        paper=is_paper(protocol),
        outer_folds=outer_folds,
        inner_folds=inner_folds,
        trees=trees,
        keep=keep,
        shuffles=shuffles,
        seed=seed,
    )
    check_outputs(out, figures, force=force)
    if outcome is None and positive is None:
        own = [] if limits is None else [read_limits(Path(limits))]
        eyes = followed_eyes(
            table, table_options, device=device, patient=patient, predictors=predictors, paper=plan.paper, limits=own
        )
    elif outcome is None or positive is None:
        raise KeratoError("Give both the outcome column and its label for progression (--outcome and --positive).")
    elif limits is not None:
        raise KeratoError(
            "Noise limits label eyes from visits (--limits), so they cannot go with an outcome column (--outcome)."
        )
    else:
        eyes = labelled_eyes(
            table,
            table_options,
            device=device,
            outcome=outcome,
            positive=positive,
            patient=patient,
            predictors=predictors,
        )
    if on_eyes:
        on_eyes(eyes)
    execution = Execution(jobs, scheduler, out / CHECKPOINT, progress)
    study = run_study(eyes, plan, execution, name=study_name(out, "progression"))
    write_study(out, progression_report(study), study, study.model, figures=figures)
    shutil.rmtree(out / CHECKPOINT, ignore_errors=True)
    return study
