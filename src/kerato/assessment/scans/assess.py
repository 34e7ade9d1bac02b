"""From a measured scan and the facts about it to signs, grades and scores."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kerato.assessment.scans.facts import ScanFacts
from kerato.assessment.scans.measured import Measured, measure_scan
from kerato.assessment.scans.result import Assessment, best_measures
from kerato.clinical.grades import grade, has_keratoconus, with_diagnosis
from kerato.clinical.screening import as_of, screen
from kerato.domain.device import PHOENIX
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.scan import Scan

if TYPE_CHECKING:
    from kerato.models.file import Model
    from kerato.models.score import Score

NO_FACTS: ScanFacts = ScanFacts()
GIVE_THE_EYE = "List it in a --clinical table with the columns file and eye."
_UNKNOWN_DEVICE = Note(
    "unknown_device",
    "The export does not show whether a Sirius or an MS-39 took it, so neither's models or noise limits apply. "
    "Name the device with --device, or in the clinical table.",
)


def assess(scan: Scan, facts: ScanFacts = NO_FACTS, models: Sequence["Model"] = ()) -> Assessment:
    return judge(measure_scan(scan, facts.eye, keep_cornea=True), facts, models)


def judge(measured: Measured, given: ScanFacts, models: Sequence["Model"]) -> Assessment:
    scan = measured.details
    facts = ScanFacts.of(scan).joined(given, scan.source)
    if facts.eye is None:
        raise KeratoError(located("the export does not say which eye this is", file=scan.source, remedy=GIVE_THE_EYE))
    device = facts.device or scan.device
    # A table's Kmax may be of another exam, so nothing given replaces what the scan itself shows.
    extra = {name: value for name, value in facts.measures.items() if name not in measured.computed}
    measures, then = best_measures(measured.computed, scan.stated, extra), as_of(facts.clinical, facts.date)
    assessment = Assessment(
        source=scan.source,
        files=scan.files,
        patient=facts.patient,
        identity=replace(scan.identity, birth_date=facts.birth_date),
        sex=facts.sex,
        date=facts.date,
        time=facts.time,
        device=device,
        eye=facts.eye,
        simulated=scan.simulated,
        flagged=scan.flagged,
        quality=scan.quality,
        computed=measured.computed,
        stated={sys.intern(name): value for name, value in scan.stated.items()},
        given=extra,
        missing=measured.missing,
        coverage=measured.coverage,
        clinical=facts.clinical,
        screening=screen(measures, then),
        grades=grade(measures, then),
        scores=(),
        warnings=(*measured.warnings, _UNKNOWN_DEVICE) if device == PHOENIX else measured.warnings,
        labels=facts.labels,
        cornea=measured.cornea,
        nameless_source=scan.nameless_source,
    )
    return replace(assessment, scores=tuple(_score(model, assessment) for model in models)) if models else assessment


def shows_keratoconus(assessment: Assessment) -> bool:
    return has_keratoconus(assessment.measures, as_of(assessment.clinical, assessment.date))


def _score(model: "Model", eye: Assessment) -> "Score":
    from kerato.models.scoring import score_eye

    return score_eye(
        model,
        eye.measures,
        device=eye.device,
        eye=eye.eye,
        sex=eye.sex,
        clinical=with_diagnosis(eye.measures, eye.clinical, eye.date),
        date=eye.date,
        simulated=eye.simulated,
    )
