"""Fit and validate a proportional-odds staging model on a table of labelled eyes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kerato.domain.errors import KeratoError
from kerato.domain.progress import Progress, no_progress
from kerato.domain.table import TableOptions
from kerato.readers.tables import Source, open_table
from kerato.reports.staging.report import staging_report
from kerato.reports.study.folder import check_outputs, study_name, write_study
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.protocol import is_paper
from kerato.studies.staging.plan import PRESETS, Plan
from kerato.studies.staging.result import StagingStudy
from kerato.studies.staging.study import run_study
from kerato.studies.staging.verdict import with_verdict
from kerato.studies.validation import validate_source

_STEPS, _FITTING_STEPS = 100, 80  # drawing the report takes the rest


def study_staging(
    table: Source,
    *,
    outcome: str,
    levels: str | Sequence[str],
    device: str,
    out: str | Path,
    validation: Source | None = None,
    patient: str | None = None,
    predictors: str | Sequence[str] | None = None,
    categories: str | Sequence[str] = (),
    preset: str | None = None,
    selection: str | None = None,
    missing: str | None = None,
    protocol: str | None = None,
    resamples: int = 100,
    seed: int = 0,
    figures: str = "svg",
    jobs: int | None = None,
    force: bool = False,
    table_options: TableOptions | None = None,
    progress: Progress = no_progress,
) -> StagingStudy:
    """Write model.json, report.html, results.json, tables and figures into `out`. `levels` start with healthy."""
    check_outputs(Path(out), figures, force=force)
    plan = Plan(_selects(selection, preset), is_paper(protocol), resamples, seed)
    if preset is not None:
        predictors = _preset(preset, predictors)
    read = read_for_study(
        table, table_options, outcome=outcome, patient=patient, predictors=predictors, categories=categories
    )
    missing = missing or ("omit" if plan.paper else "auto")
    cohort = build_cohort(
        read, outcome=outcome, device=device, levels=levels, patient=patient, predictors=predictors, missing=missing
    )
    if validation is not None:  # a wrong file should be refused before the long work
        open_table(validation, table_options, secondary=True).resolve(outcome)

    study = run_study(
        cohort,
        plan,
        name=study_name(Path(out), "staging"),
        jobs=jobs,
        progress=lambda done, total: progress(_FITTING_STEPS * done // total, _STEPS),
    )
    if validation is not None:
        second = validate_source(
            study.model,
            validation,
            table_options,
            outcome=outcome,
            device=device,
            patient=patient,
            levels=levels,
            seed=seed,
            secondary=True,
            training=cohort.frame,
        )
        study = with_verdict(replace(study, validation=second, model=second.model))
    report = staging_report(study)
    progress(_STEPS, _STEPS)
    write_study(Path(out), report, study, study.model, figures=figures)
    return study


def _selects(selection: str | None, preset: str | None) -> bool:
    word = (selection or ("aic" if preset is None else "none")).strip().casefold()
    if word not in ("aic", "none"):
        raise KeratoError(f"The selection is '{selection}'. Give aic or none (--selection).")
    return word == "aic"


def _preset(preset: str, predictors: str | Sequence[str] | None) -> Sequence[str]:
    if predictors is not None:
        raise KeratoError(
            "A preset names its own inputs. Give a preset (--preset) or predictors (--predictors), not both."
        )
    if (name := preset.strip().casefold()) not in PRESETS:
        raise KeratoError(f"The preset is '{preset}'. Give {', '.join(PRESETS)} (--preset).")
    return PRESETS[name]
