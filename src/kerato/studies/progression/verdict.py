"""How far a progression model can be trusted, in plain words."""

from dataclasses import replace

from kerato.domain.device import device_label
from kerato.stats.nested.plan import Plan
from kerato.studies.progression.result import Baseline, ProgressionStudy

ENOUGH_EVENTS = 100  # the usual least number for judging a model's calibration


def method(plan: Plan) -> str:
    folds = f"{plan.outer_folds} × {plan.inner_folds} nested cross-validation"
    if plan.paper:
        return f"{folds} by eye, with the learner and filter chosen outside it (the paper's protocol)"
    return f"{folds} by patient, with every choice made inside the training folds"


def with_verdict(study: ProgressionStudy) -> ProgressionStudy:
    concerns = _concerns(study)
    if study.plan.paper:
        trust, headline = "poor", "This run follows the paper's protocol, which flatters a model. Use it for comparison"
    elif not study.model.card.beats_chance(study.cohort.device, study.cohort.simulated):
        trust, headline = "poor", "This model has not been shown to beat chance. Do not use it on patients"
    elif study.cohort.simulated:
        trust, headline = "caution", "This model learned from simulated eyes, and says nothing about real ones"
    elif unbeaten := [each for each in study.baselines if not each.beaten]:
        best = max(unbeaten, key=lambda each: each.auc.value)
        against = "is worse than" if best.gain.high < 0 else "has not been shown to beat"
        trust, headline = "caution", f"This model beats chance, but {against} {best.name}"
    elif concerns:
        trust, headline = "caution", "This model beats chance on patients it has not seen, but has the limits below"
    else:
        trust, headline = "good", "This model beats age and Kmax within this cohort, and is untested outside it"
    reach = (
        f"It holds only for {device_label(study.cohort.device)} measurements of untreated eyes with keratoconus, and "
        "has not been tested on a second cohort."
    )
    if trust != "poor":
        reach += " It may shorten the time to the next visit; it is no reason to treat."
    summary = (*_performance(study), *map(_against, study.baselines), *concerns, reach)
    return replace(study, trust=trust, headline=headline, summary=summary)


def _performance(study: ProgressionStudy) -> list[str]:
    cohort, rates = study.cohort, study.outer.confusion.of_positive
    event, events = cohort.levels[1], int(cohort.y.sum())
    sentences = [
        f"Of {len(cohort.y):,} eyes of {cohort.patient_count:,} patients, {events:,} ({events / len(cohort.y):.0%}) "
        f"had the positive outcome, '{event}'. The final model is {study.run.pair.label}, on "
        f"{len(study.model.inputs)} of {len(cohort.inputs)} predictors.",
        f"On {'eyes' if study.plan.paper else 'patients'} left out of the fit, the AUC is "
        f"{study.outer.estimate.show()}, where 0.5 is chance and 1 is perfect.",
        f"A risk above {study.threshold:.0%} counts as high. That rule has a sensitivity of "
        f"{rates.sensitivity.show(percent=True)} and a specificity of {rates.specificity.show(percent=True)}.",
    ]
    if study.plan.paper:
        sentences.append(
            f"The paper's headline would be the inner folds' AUC, {study.inner.auc:.2f}. Both figures flatter: fellow "
            "eyes fall on both sides of a split, and the learner and filter were chosen on all the eyes."
        )
    return sentences


def _against(baseline: Baseline) -> str:
    if baseline.beaten:
        verdict = "It beats"
    elif baseline.gain.high < 0:
        verdict = "It is worse than"
    else:
        verdict = "It has not been shown to beat"
    return f"{verdict} {baseline.name} (AUC {baseline.auc.value:.2f}): the difference is {baseline.gain.show()}."


def _concerns(study: ProgressionStudy) -> list[str]:
    found = [note.text for note in study.notes if note.code in ("no_baseline", "patients_ignored")]
    if (rarer := min(study.cohort.counts.values())) < ENOUGH_EVENTS:
        found.append(
            f"The smaller group has {rarer} eyes, and about {ENOUGH_EVENTS} are needed to judge calibration. "
            "Another seed, or a few more eyes, could change the chosen model and move these figures."
        )
    agreeing = sum(row.chosen for row in study.comparison if row.learner == study.run.pair.learner)
    if agreeing < study.plan.outer_folds / 2:
        found.append(
            f"Only {agreeing} of the {study.plan.outer_folds} outer folds chose the final model's learner. The figures "
            "describe the way of choosing a model, and this one may do better or worse."
        )
    if (slope := study.evaluation.calibration.slope).high < 1:
        found.append(f"Its risks are too extreme on new patients: the calibration slope is {slope.show()}.")
    if study.outer.auc > 0.95:
        found.append(
            "An AUC this high is far above the published ones for a single visit. Check that no predictor was measured "
            "after the baseline, or helped to decide the outcome."
        )
    if study.model.card.holds_patient_data:
        found.append("The model file holds training eyes' values. Guard it as patient data.")
    return found
