"""Who may be scored. Each rule gives a reason, and an eye gets the first that applies."""

from collections.abc import Iterator
from enum import Enum
from functools import cache, partial

import numpy as np

from kerato.clinical.screening import operated
from kerato.domain.device import device_label
from kerato.domain.errors import Note
from kerato.domain.phrases import some
from kerato.domain.visit import Clinical
from kerato.models.eyes import Eyes
from kerato.models.file import Model
from kerato.models.inputs import FAR_SHARE, Input, term_columns

_LISTED = 8


class Use(Enum):
    CLINIC = "clinic"  # analyze, follow-up and the web app
    DEMO = "demo"  # values typed into the demo, which count as simulated
    RESEARCH = "research"  # `score`, which also runs models that have not beaten chance
    VALIDATION = "validation"  # `validate`, whose purpose is to try other devices


def refusals(model: Model, eyes: Eyes, X: np.ndarray, use: Use) -> list[Note | None]:
    of_source = cache(partial(source_refusal, model, use=use))
    reasons = [
        of_source(device, simulated) or clinical_refusal(clinical, model.is_risk) or _undiagnosed(model, clinical, use)
        for device, simulated, clinical in zip(eyes.device, eyes.simulated.tolist(), eyes.clinical, strict=True)
    ]
    for row, reason in (*_beyond_stages(model, eyes), *missing_inputs(model.inputs, eyes, X)):
        reasons[row] = reasons[row] or reason
    for row, text in outside_range(model.inputs, X, FAR_SHARE):
        reasons[row] = reasons[row] or Note("far_outside_training", f"Far outside the training range: {text}.")
    return reasons


def source_refusal(model: Model, device: str, simulated: bool, *, use: Use) -> Note | None:
    """The rules that depend only on the device and on whether the eye is simulated."""
    card, name = model.card, model.name
    if card.simulated and not simulated:
        return Note("simulated_model", f"{name} was fitted on simulated eyes, so it never scores a real eye.")
    if use is Use.VALIDATION:
        return None
    if device not in card.devices:
        kind = "simulated " if card.simulated else ""
        return Note(
            "other_device",
            f"{name} holds only for {kind}{' and '.join(map(device_label, card.devices))} eyes, not for "
            f"{device_label(device)}: devices measure the same eye differently. A validation on labelled "
            f"{kind}{device_label(device)} eyes gives a copy that lists the device (kerato validate).",
        )
    if not card.evidence(device, simulated):
        text = f"{name} has met {device_label(device)} only in simulated eyes. Validate it on real ones."
        return Note("simulated_validation", text)
    return None if use is Use.RESEARCH else unproven(model, device, simulated)


def unproven(model: Model, device: str, simulated: bool) -> Note | None:
    if model.card.beats_chance(device, simulated):
        return None
    shown = [each.estimate.show() for each in model.card.evidence(device, simulated) if each.auc_low is not None]
    evidence = f"its validated AUC is {' and '.join(shown)}" if shown else "it has no validated AUC interval"
    return Note(
        "not_validated",
        f"{model.name} has not been shown to beat chance on {device_label(device)} ({evidence}), "
        "so it is for research only.",
    )


def clinical_refusal(clinical: Clinical, for_risk: bool) -> Note | None:
    """Which eyes no model describes. Studies leave out the same ones."""
    if operated(clinical):
        return Note("operated", "The eye has had corneal surgery, and models describe only unoperated corneas.")
    if for_risk and (clinical.cxl or clinical.cxl_date):
        return Note("cross_linked", "The eye is cross-linked, and a progression risk is only for untreated eyes.")
    if for_risk and clinical.keratoconus is False:
        return Note("no_keratoconus", "The eye has no keratoconus, and a progression risk is only for eyes that do.")
    return None


def missing_inputs(inputs: tuple[Input, ...], eyes: Eyes, X: np.ndarray) -> Iterator[tuple[int, Note]]:
    absent = np.isnan(X[:, [places[0] for places in term_columns(inputs)]])
    for row in np.flatnonzero(absent.any(axis=1)).tolist():
        faults = dict.fromkeys(_lacking(inputs[place], eyes, row) for place in np.flatnonzero(absent[row]))
        yield row, Note("missing_input", f"Missing: {some(list(faults), _LISTED, '; ')}.")


def outside_range(inputs: tuple[Input, ...], X: np.ndarray, share: float) -> Iterator[tuple[int, str]]:
    """The rows that pass a training range by more than `share` of its width, each with the values that do."""
    faults: dict[int, list[str]] = {}
    for term, places in zip(inputs, term_columns(inputs), strict=True):
        if term.levels:
            continue
        (low, high), values = term.span, X[:, places[0]]
        margin, seen = share * (high - low), f"(trained on {term.show(low)} to {term.show(high)})"
        for row in np.flatnonzero((values < low - margin) | (values > high + margin)).tolist():
            faults.setdefault(row, []).append(f"{term.label} is {term.show(values[row])} {seen}")
    return ((row, some(texts, _LISTED, "; ")) for row, texts in faults.items())


def _undiagnosed(model: Model, clinical: Clinical, use: Use) -> Note | None:
    if model.is_risk and use is Use.CLINIC and not clinical.keratoconus:
        return Note("no_keratoconus", "A progression risk is only for eyes known to have keratoconus.")
    return None


def _beyond_stages(model: Model, eyes: Eyes) -> Iterator[tuple[int, Note]]:
    if (floor := model.card.min_cdva_decimal) is None:
        return
    acuity = eyes.numbers("cdva_decimal")
    for row in np.flatnonzero(acuity.round(2) < floor).tolist():
        text = f"CDVA {acuity[row]:.2f} is below {floor:g}, beyond the model's last stage ({model.levels[-1]})."
        yield row, Note("beyond_stages", text)


def _lacking(term: Input, eyes: Eyes, row: int) -> str:
    value = eyes.values[term.name][row] if term.name in eyes.values else None
    if term.levels and value:
        return f"a known {term.name} ('{str(value)[:60]}' is not one of {', '.join(term.levels)})"
    if term.mirrored and value is not None and not np.isnan(value):
        return "which eye it is (OD or OS)"
    return term.name if term.label == term.name else f"{term.label} ({term.name})"
