"""Report parts that describe the model, and the checklist for a manuscript."""

from kerato.domain.device import device_label
from kerato.models.file import Model
from kerato.reports.study.document import Block, Bullets, Sheet, Text
from kerato.studies.cohort import Cohort
from kerato.studies.fitted import describe


def model_card(model: Model) -> list[Block]:
    card = model.card
    records = [
        [device_label(each.device), "simulated" if each.simulated else "real", each.method, each.eyes, each.estimate]
        for each in card.performance
    ]
    inputs = [
        [term.label, term.name, ", ".join(term.levels) or " to ".join(map(term.show, term.span))]
        for term in model.inputs
    ]
    return [
        Text(f"{model.name}: {' '.join(filter(None, [card.origin, card.cohort]))}"),
        Bullets(limits(model)),
        Sheet("model_performance", "Performance on its card", ("Device", "Eyes", "Method", "Number", "AUC"), records),
        Sheet("model_inputs", "Inputs", ("Input", "Name", "Training range"), inputs, folded=len(inputs) > 12),
    ]


def limits(model: Model) -> list[str]:
    card = model.card
    found = [f"It scores only unoperated eyes measured on {' or '.join(map(device_label, card.devices))}."]
    if model.is_risk:
        found.append("It applies only to untreated eyes with keratoconus.")
    if card.simulated:
        found.append("It was fitted on simulated eyes, and never scores a real one.")
    if card.min_cdva_decimal is not None:
        found.append(f"An eye with CDVA below {card.min_cdva_decimal:g} is beyond its stages, and gets no score.")
    if card.holds_patient_data:
        found.append("The model file holds training rows. Treat it as patient data.")
    return [*found, *card.limits]


def tripod(cohort: Cohort, model: Model, *, validation: str, missing: str) -> list[Block]:
    """What the program knows of each item, beside what only the authors can add."""
    dates = cohort.frame["date"].dropna() if "date" in cohort.frame else ()
    period = f" Exams from {min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}." if len(dates) else ""
    fewest, columns = min(cohort.counts.values()), max(len(cohort.columns), 1)
    rows = [
        (
            "Data source and dates",
            f"{cohort.source}, measured on {device_label(cohort.device)}.{period}",
            f"Setting, centres, recruitment, device software{'' if period else ', dates'}.",
        ),
        ("Participants", f"{describe(cohort)} {cohort.account.sentence}", "Who never reached the table, and why."),
        (
            "Outcome",
            f"'{cohort.outcome}', in the order {', '.join(cohort.levels)}.",
            "How it was defined, who judged it, and whether they saw the predictors.",
        ),
        (
            "Predictors",
            f"{len(cohort.inputs)} considered; the model takes {len(model.inputs)}.",
            "Why these, and that each was measured before the outcome was known.",
        ),
        ("Missing data", missing, "Why values were missing."),
        (
            "Events per predictor",
            f"{fewest / columns:.1f}: {fewest} eyes in the smallest group, for {columns} predictor columns.",
            "How the size of the study was decided.",
        ),
        ("Splits, tuning and threshold", validation, "Any analysis that was tried before this one."),
        ("The full model", "model.json holds every parameter, with check cases.", "Where readers can get it."),
        (
            "Performance",
            "Discrimination, calibration and net benefit are above, with intervals.",
            "The thresholds at which your clinic would act.",
        ),
        (
            "Fairness",
            "Results by sex and age group are above, where the table gives them.",
            "Other groups that matter, such as ethnicity.",
        ),
        ("Limits", " ".join(limits(model)), "How these patients differ from those on whom it will be used."),
        ("Open science", "", "Ethics approval, funding, conflicts, protocol, registration, patient involvement."),
    ]
    header = ("Item", "What this study did", "For the authors to add")
    return [Sheet("tripod", "TRIPOD+AI (BMJ 2024;385:e078378)", header, rows)]
