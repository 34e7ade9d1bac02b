"""A staging study as a document."""

from kerato.domain.device import device_label
from kerato.reports.staging import figures
from kerato.reports.staging.model import checks_section, effects_section, model_section, selection_section
from kerato.reports.staging.performance import (
    apparent_section,
    bootstrap_section,
    cross_validation_section,
    power_section,
)
from kerato.reports.study import parts
from kerato.reports.study.document import Block, Chart, Report, Section, Sheet, Text
from kerato.studies.staging.result import StagingStudy


def staging_report(study: StagingStudy) -> Report:
    cohort = study.cohort
    sections = [
        _cohort_section(study),
        selection_section(study),
        model_section(study),
        *([effects_section(study)] if study.effects else []),
        checks_section(study),
        apparent_section(study),
        bootstrap_section(study),
        cross_validation_section(study),
        *([Section("Validation on a second table", parts.validation(study.validation))] if study.validation else []),
        power_section(study),
        Section("Model card", parts.model_card(study.model)),
        Section("TRIPOD+AI", parts.tripod(cohort, study.model, validation=_methods(study), missing=_missing(study))),
    ]
    protocol = "the paper's protocol" if study.plan.paper else "default protocol"
    return Report(
        title="Staging study",
        subtitle=f"{' < '.join(cohort.levels)} · {device_label(cohort.device)} · {protocol} · seed {study.plan.seed}",
        headline=study.headline,
        summary=study.summary,
        tone=study.trust,
        key_figures=[
            (f"AUC, '{cohort.levels[0]}' against the rest", study.auc.show(3 if study.auc.value > 0.97 else 2)),
            ("Given the right level", study.accuracy.show(percent=True)),
            (f"Higher levels called '{cohort.levels[0]}'", study.missed.show(percent=True)),
        ],
        simulated=cohort.simulated,
        sections=sections,
    )


def _missing(study: StagingStudy) -> str:
    if not study.imputations:
        return "Only eyes with every candidate predictor were used. Nothing was imputed."
    return (
        f"Missing predictors were imputed {study.imputations} times from the other predictors and the level, under a "
        "joint normal model. Predictors were chosen on the stacked imputations, and the fits pooled by Rubin's rules; "
        "the log-likelihood and AIC are their means. Each resample and fold imputed its own training eyes afresh, and "
        "filled its test eyes' gaps without their levels. The table by group shows measured values only."
    )


def _methods(study: StagingStudy) -> str:
    chosen = "Predictors were chosen by backward AIC" if study.path else "Predictors were fixed in advance"
    repeated = ", and chosen again inside each resample and fold" if study.path else ""
    return (
        f"{chosen}{repeated}. Performance is out of bag in {study.plan.resamples} bootstrap resamples of patients, and "
        "calibration is cross-validated by patient. Nothing was tuned: each eye is called by its most probable level."
    )


def _cohort_section(study: StagingStudy) -> Section:
    own = [note for note in study.notes if note.code in ("few_clusters", "maybe_codes")]
    blocks: list[Block] = [
        *parts.cohort_flow(study.cohort),
        *(Text(note.text, "warning") for note in own),
        *([Text(_missing(study))] if study.imputations else []),
        *parts.by_group(study.by_group),
    ]
    labels, pearson = study.correlations.labels, study.correlations.pearson
    if len(labels) > 1:
        caption = "Correlations over all eyes. Of two strongly correlated predictors, either may stand for both."
        rows = [(label, *row) for label, row in zip(labels, pearson.tolist(), strict=True)]
        blocks += [
            Chart("correlations", caption, figures.correlation_plot(study.correlations), wide=len(labels) > 12),
            Sheet("correlations", "Pearson correlations", ("Predictor", *labels), rows, shown_rows=0),
        ]
    return Section("The cohort", blocks)
