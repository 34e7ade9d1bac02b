"""Report sections on what was chosen: learners, filters, predictors, and the folds that chose them."""

from kerato.models.tables import text_column
from kerato.reports import wording
from kerato.reports.progression import charts
from kerato.reports.study import parts
from kerato.reports.study.document import Block, Cell, Chart, Sheet, Shown, Text, share
from kerato.stats.nested.folds import HELD_OUT
from kerato.stats.nested.learners import IMPORTANCE, MOST_KEPT_ROWS
from kerato.stats.nested.plan import FILTERS, LEARNERS
from kerato.studies.progression.result import STABLE_ABOVE, ProgressionStudy


def comparison(study: ProgressionStudy) -> list[Block]:
    if study.plan.paper:
        rule = "As in the paper, the pair with the highest inner AUC over all folds was used in every fold."
    else:
        rule = (
            "Each outer fold chose its own learner, filter and setting by the least log loss on its inner folds, "
            "preferring logistic regression where that came within one standard error. So the headline AUC is that of "
            "the whole procedure."
        )
    rows: list[list[Cell]] = [
        [
            LEARNERS[row.learner],
            FILTERS[row.filter],
            Shown(row.columns, f"{row.columns:g}"),
            *(_fixed(value, 3) for value in (row.inner_log_loss, row.inner_auc, row.outer_auc)),
            row.chosen,
        ]
        for row in sorted(study.comparison, key=lambda row: -row.inner_auc if study.plan.paper else row.inner_log_loss)
    ]
    header = ("Learner", "Filter", "Columns kept", "Inner log loss", "Inner AUC", "Outer AUC", "Folds that chose it")
    names = [*map(str, range(1, study.plan.outer_folds + 1)), "final"]
    chosen: list[list[Cell]] = [
        [
            name,
            LEARNERS[choice["learner"]],
            FILTERS[choice["filter"]],
            ", ".join(f"{key} {value:g}" for key, value in choice["setting"].items()),
            len(choice["columns"]),
            share(choice["threshold"]),
        ]
        for name, choice in zip(names, study.choices(), strict=True)
    ]
    return [
        Text(f"{rule} Do not quote the best outer AUC below: picking it would use the held-out eyes to choose."),
        Chart("comparison", "Each learner with each filter.", charts.comparison_picture(study), wide=True),
        Sheet("comparison", "Learners and filters, best first", header, rows, "Columns kept is the median over folds."),
        *map(Text, _exceptions(study)),
        Sheet("choices", "What each fold chose", ("Fold", *header[:2], "Setting", "Columns", "Threshold"), chosen),
    ]


def _exceptions(study: ProgressionStudy) -> list[str]:
    texts = [note.text for note in study.notes if note.code == "empty_selection"]
    if len(study.cohort.y) > MOST_KEPT_ROWS and {"knn", "svm"} & set(study.plan.learners) and not study.plan.paper:
        texts.append(f"Neighbours and the SVM learn from at most {MOST_KEPT_ROWS:,} training eyes, drawn at random.")
    return texts


def stability(study: ProgressionStudy) -> list[Block]:
    pair, models = study.run.pair, study.plan.outer_folds + 1
    texts = [
        f"The final choice, {pair.label}, was fitted in each outer fold and on all eyes. In each of those {models} "
        f"models, a predictor's importance is {IMPORTANCE[pair.learner]}, scaled from 0 for the least to 100 for the "
        "most, and 0 if it was filtered out. Stability is the mean. Correlated predictors stand in for each other.",
        _against_shuffles(study),
    ]
    rows: list[list[Cell]] = [
        [
            each.label,
            each.column,
            each.higher_in or "",
            "yes" if each.final else "no",
            each.kept,
            *(_fixed(value, 1) for value in (each.stability, each.sd, each.sem, each.shuffled, each.shuffled_high)),
        ]
        for each in study.stability
    ]
    header = ["Predictor", "Name", "Group with the higher mean", "In final model", "Models", "Stability", "SD", "SEM"]
    header += ["Shuffled: median", "95th centile"]
    note = (
        f"Models counts those of the {models} whose filter kept it. They share most of their eyes, so the SD and SEM "
        "understate chance. The direction is that of the raw means, and is no test."
    )
    return [
        *map(Text, texts),
        Chart("stability", "The leading predictors.", charts.stability_picture(study), wide=True),
        Sheet("stability", "Stability and direction", header, rows, note, shown_rows=charts.SHOWN_PREDICTORS),
        Text(f"Group tests follow for the predictors above {STABLE_ABOVE}, or the leading five if they are fewer."),
        *parts.by_group(study.stable_by_group, "stable_by_group"),
    ]


def by_eye(study: ProgressionStudy) -> list[Block]:
    """Each eye's folds and held-out risk, for export only. Folds count from 1."""
    cohort, folds, held_out = study.cohort, study.run.validated.problem.folds, study.outer.held_out
    who: dict[str, list] = {"row": cohort.whereabouts["row"], "patient": study.eyes.patient_ids}
    if "eye" in cohort.frame:
        who["eye"] = text_column(cohort.frame, "eye").tolist()
    who |= {"outcome": [cohort.levels[level] for level in cohort.y], "outer_fold": (folds.outer + 1).tolist()}
    names = [*(f"inner_fold_{part}" for part in range(1, len(folds.inner))), "inner_fold_final"]
    inner = {
        name: [None if fold == HELD_OUT else fold + 1 for fold in column]
        for name, column in zip(names, folds.inner.tolist(), strict=True)
    }
    risks = {"risk": held_out.risk.tolist(), "called": [cohort.levels[call] for call in held_out.called.tolist()]}
    return [
        Sheet(name, "", list(columns), list(zip(*columns.values(), strict=True)), shown_rows=0)
        for name, columns in (("folds", who | inner), ("predictions", who | risks))
    ]


def _against_shuffles(study: ProgressionStudy) -> str:
    above = sum(each.stability > STABLE_ABOVE for each in study.stability)
    counted = f"Predictors above the paper's cut-off of {STABLE_ABOVE}: {above}."
    shuffled = study.run.stability.shuffled
    if not len(shuffled):
        return f"{counted} No labels were shuffled, so this does not show signal: chance reaches that cut-off too."
    by_chance = (shuffled > STABLE_ABOVE).sum(axis=1)
    return (
        f"{counted} With the labels shuffled, some predictor passed it in {(by_chance > 0).sum()} of {len(shuffled)} "
        f"shuffles, and the mean count was {by_chance.mean():.1f}. Some predictor always leads, and a filter keeps "
        "fewer under shuffled labels, so lying above the band is no test. Judge the model by its outer AUC, and a "
        "predictor by its corrected group test."
    )


def _fixed(value: float, decimals: int) -> Shown:
    return Shown(value, wording.number(value, decimals))
