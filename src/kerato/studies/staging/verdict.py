"""How far a staging model can be trusted, in plain words."""

import math
from dataclasses import replace

from kerato.domain.device import device_label
from kerato.domain.phrases import some
from kerato.stats.estimate import Estimate
from kerato.studies.evaluation import Trust
from kerato.studies.staging.checks import rejects
from kerato.studies.staging.plan import patients_by_level
from kerato.studies.staging.result import StagingStudy

_PATIENTS_PER_PREDICTOR = 10
_STRONG_AUC = 0.8
_MOST_INFLATION = 10
_STABLE_SHARE = 0.6
_WEAK_SENSITIVITY = 0.6
_MANY_MISSED = 0.1
_MANY_LOST = 0.1
_SERIOUS = (
    "level_order",
    "patients_ignored",
    "further_level",
    "copied_eyes",
    "many_gaps",
    "leak",
    "separation",
    "rare_level",
    "shared_patients",
    "training_eyes",
)


def with_verdict(study: StagingStudy) -> StagingStudy:
    concerns = [*_doubts_about_data(study), *_weak_calls(study), *_failed_checks(study)]
    external = study.validation
    trust: Trust
    if not study.selected:
        trust, headline = "poor", "No predictor was kept, so this model gives every eye the same probabilities"
    elif any(note.code == "patients_ignored" for note in study.notes):
        trust, headline = "poor", "Fellow eyes counted as different patients, so these figures cannot be trusted"
    elif not study.auc.low > 0.5:
        trust, headline = "poor", "This model has not been shown to beat chance. Do not use it on patients"
    elif external is not None and not external.evaluation.auc.low > 0.5:
        trust, headline = (
            "poor",
            "This model was not shown to beat chance on the second table. Do not use it on patients",
        )
    elif study.cohort.simulated:
        trust, headline = "caution", "This model learned from simulated eyes, and says nothing about real ones"
    elif any(note.code == "leak" for note in study.notes):
        trust, headline = "caution", "One predictor gives away every label. Check it before trusting these figures"
    elif concerns or min(study.auc.low, external.evaluation.auc.low if external else 1) < _STRONG_AUC:
        trust, headline = "caution", "This model beats chance on patients it has not seen, but has limits"
    elif external is None:
        trust, headline = "good", "This model does well within this cohort, and is untested outside it"
    else:
        trust, headline = "good", "This model does well within this cohort, and on the second table"
    imputed = [note.text for note in study.notes if note.code == "imputed"]
    return replace(
        study, trust=trust, headline=headline, summary=(*_performance(study), *imputed, *concerns, _reach(study))
    )


def _share(estimate: Estimate) -> str:
    return estimate.show(percent=True)


def _performance(study: StagingStudy) -> list[str]:
    cohort = study.cohort
    healthy, commonest = cohort.levels[0], study.apparent.confusion.no_information_rate
    others = f"'{cohort.levels[1]}'" if len(cohort.levels) == 2 else "the higher levels"
    sentences = [
        f"It was fitted to {len(cohort.y):,} eyes of {cohort.patient_count:,} patients, and uses "
        f"{len(study.selected)} of {len(cohort.inputs)} predictors."
    ]
    if not study.selected:
        return sentences
    if math.isnan(study.auc.value):
        return [*sentences, "There are too few patients to measure how it does on those it has not seen."]
    sentences += [
        f"On patients left out of the fit, it tells '{healthy}' from {others} with an AUC of "
        f"{study.auc.show(3 if study.auc.value > 0.97 else 2)}, where 0.5 is chance and 1 is perfect.",
        f"It names the right level for {_share(study.accuracy)} of their eyes. Always naming the commonest level "
        f"would be right for {commonest:.0%}.",
        f"It calls {_share(study.missed)} of the higher levels' eyes '{healthy}'.",
    ]
    if blind := study.resampled.without_acuity:
        sentences.append(
            f"Without acuity, its accuracy is {blind.accuracy.value:.0%} and that AUC is "
            f"{blind.any_disease_auc.value:.2f}. Where acuity defines the levels, as in RETICS, these figures show "
            "what the other measures can do alone."
        )
    if study.plan.paper and (fixed := study.resampled.fixed_terms):
        sentences.append(
            f"The paper's protocol gives an accuracy of {fixed.accuracy.value:.0%} and an AUC of "
            f"{fixed.any_disease_auc.value:.2f}. It chooses the predictors on the very eyes that then test them, which "
            "flatters a model, so those figures are for comparison only."
        )
    if external := study.validation:
        sentences.append(
            f"On the second table ({len(external.cohort.y):,} eyes), its accuracy is "
            f"{_share(external.confusion.accuracy)} and its AUC is {external.evaluation.auc.show()}."
        )
    return sentences


def _doubts_about_data(study: StagingStudy) -> list[str]:
    shares = study.resampled.whole_procedure.selected_share
    notes = (*study.notes, *(study.validation.notes if study.validation else ()))
    found = list(dict.fromkeys(note.text for note in notes if note.code in _SERIOUS))
    account = study.cohort.account
    lost = sum(each.code not in ("same_patient", "further_level") for each in account.left_out)
    if lost > _MANY_LOST * account.given:
        found.append(
            f"Many rows could not be used, which biases the study if they differ from the rest. {account.sentence}"
        )
    if slips := [each for each in account.left_out if each.code == "unknown_label"]:
        rows = some([each.row for each in slips], 10)
        found.append(f"Correct the label in row {rows}, left out for now. {slips[0].reason}")
    fewest, level = min(zip(patients_by_level(study.cohort), study.cohort.levels, strict=True))
    if fewest < _PATIENTS_PER_PREDICTOR * study.candidate_columns:
        found.append(
            f"The cohort is small for its candidate predictors: '{level}' has {fewest / study.candidate_columns:.1f} "
            f"patients for each, and {_PATIENTS_PER_PREDICTOR} is the usual rule of thumb. Expect the coefficients to "
            "be too large."
        )
    if unstable := [study.labels[name] for name in study.selected if shares[name] < _STABLE_SHARE]:
        found.append(
            f"The choice of predictors is unstable. Under {_STABLE_SHARE:.0%} of resamples kept: {'; '.join(unstable)}."
        )
    if alike := [row.label for row in study.coefficient_table if row.variance_inflation > _MOST_INFLATION]:
        found.append(
            f"These predictors nearly repeat others, so read nothing into their own odds ratios: {'; '.join(alike)}."
        )
    return found


def _weak_calls(study: StagingStudy) -> list[str]:
    held_out, found = study.resampled.whole_procedure, []
    if held_out.diseased_called_healthy.value > _MANY_MISSED:
        found.append(f"It misses too many eyes to rule out {study.model.event}.")
    sensitivities = {level: rates.sensitivity.value for level, rates in held_out.by_level.items()}
    if weak := [f"{share:.0%} of '{level}'" for level, share in sensitivities.items() if share < _WEAK_SENSITIVITY]:
        found.append(f"It finds few eyes of some levels: {', '.join(weak)}.")
    calibrations = study.cross_validated.calibration_by_level if study.cross_validated else {}
    if not calibrations and study.any_disease:
        calibrations = {study.cohort.levels[1]: study.any_disease.calibration}
    if bold := [f"{each.slope.value:.2f} for '{level}'" for level, each in calibrations.items() if each.slope.high < 1]:
        found.append(
            f"It is too sure of itself on new patients: the calibration slope, ideally 1, is {', '.join(bold)}."
        )
    if study.validation:
        off = [note.text for note in study.validation.notes if note.code in ("miscalibrated", "overconfident")]
        found += [f"On the second table, {text[0].lower()}{text[1:]}" for text in off]
    return found


def _failed_checks(study: StagingStudy) -> list[str]:
    checks, found = study.checks, []
    if checks.not_proportional:
        culprits = "; ".join(study.labels[name] for name, test in checks.brant.by_term.items() if rejects(test))
        found.append(
            f"The proportional-odds assumption fails{f' for {culprits}' if culprits else ''}: one odds ratio does not "
            "describe every step between levels, so some levels' probabilities are biased."
        )
    elif len(study.cohort.levels) > 2 and study.selected and checks.brant.omnibus.p is checks.multinomial.p is None:
        found.append("The proportional-odds assumption could not be tested on these data, and may not hold.")
    if checks.lacks_fit:
        found.append("A goodness-of-fit test fails: the probabilities differ from the observed shares beyond chance.")
    return found


def _reach(study: StagingStudy) -> str:
    scope = f"It holds only for {device_label(study.cohort.device)} measurements of patients like these."
    if not study.model.card.first_level_healthy:
        scope += f" '{study.cohort.levels[0]}' was not read as healthy, so scores give no sum for any keratoconus."
    return scope if study.validation else f"{scope} It has not been tested on a second cohort."
