"""The sections on how the model was chosen, what it is, and whether its assumptions hold."""

import numpy as np

from kerato.domain.catalogue import MEASURES, Mirror
from kerato.reports.staging import figures
from kerato.reports.study.document import Block, Cell, Chart, Equation, Section, Sheet, Shown, Text
from kerato.reports.wording import number
from kerato.stats.estimate import Z95, Estimate, Test
from kerato.studies.staging.checks import rejects
from kerato.studies.staging.result import StagingStudy

_MOST_EFFECT_PLOTS = 16


def selection_section(study: StagingStudy) -> Section:
    title, labels = "Choice of predictors", study.labels
    if not study.path:
        return Section(title, [Text("The predictors were fixed in advance. None was chosen from these data.")])
    shares = study.resampled.whole_procedure.selected_share
    text = (
        "Starting from all predictors, the one whose removal lowered the AIC most was dropped, until no removal "
        f"lowered it. {len(study.selected)} of {len(shares)} remain. The same search was repeated in each bootstrap "
        "resample: a predictor that many resamples drop may owe its place to chance, or stand in for a correlated one."
    )
    if any(step.penalised for step in study.path):
        text += " While the levels were separated, models were compared by their penalised likelihood."
    steps = [
        (
            place,
            labels.get(step.dropped, "None (all predictors)"),
            Shown(step.aic, number(step.aic)),
            "penalised" if step.penalised else "exact",
        )
        for place, step in enumerate(study.path)
    ]
    kept = [(labels[name], "yes" if name in study.selected else "no", share) for name, share in shares.items()]
    blocks: list[Block] = [
        Text(text),
        Chart("selection_path", "The AIC after each removal. Lower is better.", figures.path_plot(study.path, labels)),
        Chart(
            "selection_stability",
            "How often the search kept each predictor.",
            figures.stability_plot(shares, study.selected, labels),
        ),
        Sheet("selection_path", "The backward path", ("Step", "Removed", "AIC", "Likelihood"), steps, folded=True),
        Sheet("selection_stability", "Stability", ("Predictor", "In the model", "Share kept"), kept, shown_rows=0),
    ]
    return Section(title, blocks)


def model_section(study: StagingStudy) -> Section:
    fit, table = study.fit, study.coefficient_table
    terms = " ".join(f"{'−' if row.estimate < 0 else '+'} {abs(row.estimate):.6g} × [{row.column}]" for row in table)
    cuts = ", ".join(f"θ({cut}) = {value:.6g}".replace("= -", "= −") for cut, value in study.thresholds.items())
    blocks: list[Block] = [
        Text(
            "A proportional-odds model, in the convention of R's polr: a positive coefficient moves an eye toward a "
            "higher level. Inputs are in their raw units, and a category such as [sex=m] counts 1 or 0."
        ),
        Equation("logit P(Y ≤ j) = θj − η"),
        Equation(f"η = {terms.removeprefix('+ ') or 0}"),
        Equation(cuts),
        *(Text(note.text, "warning") for note in study.notes if note.code in ("separation", "empty_selection")),
    ]
    rows: list[tuple[Cell, ...]] = [
        (
            row.label,
            row.column,
            row.estimate,
            row.standard_error,
            _p(row.p),
            row.step,
            row.odds_ratio_per_step,
            row.variance_inflation,
        )
        for row in table
    ]
    rows += [
        (f"Threshold {cut}", "", value, study.threshold_standard_errors[cut], None, None, None, None)
        for cut, value in study.thresholds.items()
    ]
    header = ("Predictor", "Name", "Coefficient", "SE", "Wald p", "Step", "Odds ratio for the step (95% CI)", "VIF")
    blocks += [
        Sheet("coefficients", "Coefficients and odds ratios", header, rows, _coefficient_note(study)),
        Sheet(
            "odds_ratios",
            "Odds ratios for one unit",
            ("Name", "Odds ratio"),
            [(row.column, row.odds_ratio) for row in table],
            shown_rows=0,
        ),
        Text(
            f"Log-likelihood {number(fit.log_likelihood)}, against {number(fit.null_log_likelihood)} with no "
            f"predictors. AIC {number(fit.aic)}. McFadden's R² {number(fit.mcfadden, 3)}."
        ),
    ]
    if table and not fit.penalised:
        caption = "Odds ratios for one SD of each measure, or against a category's reference, with 95% intervals."
        blocks.append(Chart("odds_ratios", caption, figures.odds_ratio_plot(table)))
    return Section("The model", blocks)


def _p(p: float | None) -> Test | None:
    return None if p is None else Test("Wald", p=p)


def _coefficient_note(study: StagingStudy) -> str:
    note = "The step is one SD of a measure, or 1 for a category. VIF is the variance inflation factor."
    for term in study.model.inputs:
        if term.levels:
            note += f" The reference for {term.label} is {term.levels[0]}."
        elif term.name in MEASURES and MEASURES[term.name].mirror is Mirror.AXIS:
            note += f" {term.label} is an angle taken as a straight scale, although 0° and 180° are the same."
    if study.fit.penalised:
        return f"{note} The coefficients are shrunk by the penalty, and their size has no meaning of its own."
    if study.cohort.clustered:
        note += " Standard errors are clustered by patient, since some patients give more than one eye."
    if study.imputations:
        note += f" Standard errors include the spread between {study.imputations} imputations."
    if study.path:
        note += " Intervals and p-values ignore the search for predictors, so they overstate the evidence."
    return note


def effects_section(study: StagingStudy) -> Section:
    levels = study.cohort.levels
    strongest = sorted(study.effects, key=lambda effect: -np.ptp(effect.probabilities, axis=0).max())
    bands = "" if study.fit.penalised else ", with 95% intervals"
    more = f" The {_MOST_EFFECT_PLOTS} strongest are drawn." if len(strongest) > _MOST_EFFECT_PLOTS else ""
    rows = [
        (effect.name, value, level, Estimate(chance, *(() if effect.intervals is None else effect.intervals[at, code])))
        for effect in study.effects
        for at, value in enumerate(effect.values)
        for code, (level, chance) in enumerate(zip(levels, effect.probabilities[at], strict=True))
    ]
    blocks: list[Block] = [
        Text(
            f"The probability of each level along one predictor, with the others at their means{bands}. Predictors "
            f"move together in real eyes, so the ends of a curve may describe eyes that do not exist.{more}"
        ),
        *(
            Chart(
                f"effect_{effect.name if effect.name in (*MEASURES, 'sex') else place}",
                f"{study.labels[effect.name]}.",
                figures.effect_plot(effect, levels),
            )
            for place, effect in enumerate(strongest[:_MOST_EFFECT_PLOTS], start=1)
        ),
        Sheet("effects", "Effects", ("Predictor", "Value", "Level", "Probability"), rows, shown_rows=0),
    ]
    return Section("Effect of each predictor", blocks)


def checks_section(study: StagingStudy) -> Section:
    checks = study.checks
    proportional = ("No sign that slopes differ between cuts.", "Failed: slopes differ between the cuts.")
    fitting = ("No sign of a poor fit.", "Failed: the probabilities do not fit the observed shares.")
    informative = ("Failed: the predictors are no better than none.", "The predictors carry information.")
    if study.path:
        informative = (informative[0], "Better than no predictors, but selection alone can bring this about.")
    meanings = [
        (checks.likelihood_ratio, informative),
        (checks.brant.omnibus, proportional),
        (checks.multinomial, proportional),
        (checks.hosmer_lemeshow, fitting),
        (checks.lipsitz, fitting),
    ]
    rows = [
        (test.name, f"No result: {test.reason}.", None, None, None)
        if test.p is None
        else (test.name, said[rejects(test)], test.statistic, test.df, test)
        for test, said in meanings
    ]
    note = "A test that is not valid for these data has no p-value. A small cohort may pass a test for lack of power."
    if checks.eyes < len(study.cohort.y):
        which = "one eye a patient" if study.cohort.clustered else "the eyes"
        whole = " with no input missing" if study.imputations else ""
        note += f" The tests presume independent, measured eyes, so they refit the model to {which}{whole}"
        note += f" ({checks.eyes:,})."
    if checks.hosmer_lemeshow.p is not None and checks.expected is not None and (checks.expected < 1).any():
        sparse = f"{(checks.expected < 1).sum()} of {checks.expected.size}"
        note += f" The Hosmer-Lemeshow p-value is rough, as {sparse} cells expect under one eye."
    blocks: list[Block] = [Sheet("checks", "Tests of the model", ("Test", "Meaning", "χ²", "df", "p"), rows, note)]
    if checks.lacks_fit:
        text = (
            "A small p-value in a goodness-of-fit test means a lack of fit. The model may still rank eyes well, but do "
            "not take its probabilities at face value. The calibration plots show where they are off. A curved effect, "
            "a missing predictor or mislabelled eyes are the usual causes."
        )
        blocks.append(Text(text, "warning"))
    if checks.not_proportional:
        text = (
            "The model gives each predictor one odds ratio for every cut between levels, and the data disagree. Report "
            "the slopes at each cut or the multinomial model below instead, or study two levels at a time."
        )
        blocks.append(Text(text, "warning"))
    return Section("Checks of the model", [*blocks, *_alternatives(study), *_groups(study)])


def _alternatives(study: StagingStudy) -> list[Block]:
    brant, rival, levels = study.checks.brant, study.checks.multinomial_fit, study.cohort.levels
    labels = [row.label for row in study.coefficient_table]
    blocks: list[Block] = []
    if brant.by_term:
        tests = [(study.labels[name], test.statistic, test.df, test) for name, test in brant.by_term.items()]
        note = "Not corrected for multiplicity: one in 20 fails by chance."
        blocks.append(Sheet("brant", "Brant's test for each predictor", ("Predictor", "χ²", "df", "p"), tests, note))
    if brant.cuts:
        columns = [
            [None] * len(labels)
            if (errors := cut.standard_errors) is None
            else [Estimate(b, b - Z95 * se, b + Z95 * se) for b, se in zip(cut.coefficients, errors, strict=False)]
            for cut in brant.cuts
        ]
        header = ("Predictor", *(f"Above {level}" for level in levels[:-1]))
        note = "Under proportional odds, each row's slopes are equal. A separated cut has none."
        caption, rows = "Logistic slopes at each cut (95% CI)", list(zip(labels, *columns, strict=True))
        blocks.append(Sheet("slopes_by_cut", caption, header, rows, note, folded=not study.checks.not_proportional))
    if rival is not None:
        rows = [("Intercept", *rival.intercepts), *zip(labels, *rival.coefficients, strict=True)]
        caption = f"The multinomial model: log-odds of each level against {levels[0]}"
        blocks.append(
            Sheet("multinomial", caption, ("Predictor", *levels[1:]), rows, folded=not study.checks.not_proportional)
        )
    return blocks


def _groups(study: StagingStudy) -> list[Block]:
    observed, expected, levels = study.checks.observed, study.checks.expected, study.cohort.levels
    if observed is None or expected is None:
        return []
    header = ("Group", *(f"{level}, {kind}" for level in levels for kind in ("observed", "expected")))
    rows = [
        (place, *(cell for count, mean in zip(seen, due, strict=True) for cell in (count, Shown(mean, number(mean)))))
        for place, (seen, due) in enumerate(zip(observed.tolist(), expected.tolist(), strict=True), start=1)
    ]
    caption = "The Hosmer-Lemeshow groups, from the lowest expected level"
    return [Sheet("hosmer_lemeshow", caption, header, rows, folded=not study.checks.lacks_fit)]
