"""A progression model's risk for an eye's latest scan."""

from collections.abc import Sequence
from dataclasses import replace

from kerato.assessment.follow_up import history
from kerato.assessment.follow_up.result import Risk, Treatment
from kerato.domain.errors import Note
from kerato.domain.visit import Visit
from kerato.models.file import Model
from kerato.models.scoring import score_eye


def predict(
    model: Model, scan: Visit, visits: Sequence[Visit], treatment: Treatment | None, age_years: float | None
) -> tuple[Risk | None, Note]:
    """The model decides whom it may score. It is told what the whole record knows, not only the last row."""
    clinical = replace(
        scan.clinical,
        cxl_date=None,
        surgery_date=None,
        keratoconus=history.keratoconus_on_record(visits),
        cxl=treatment is not None and not treatment.is_surgery,
        surgery=treatment.kind if treatment and treatment.is_surgery else None,
    )
    score = score_eye(
        model,
        {**scan.measures, "age_years": age_years},
        device=scan.device,
        eye=scan.eye,
        sex=history.sex_of(visits),
        clinical=clinical,
        simulated=scan.simulated,
    )
    if score.risk is None:
        return None, Note("no_risk", f"No predicted risk. {score.reason.text if score.reason else ''}".strip())
    text = " ".join([f"{score.summary}, by {score.model}.", *(warning.text for warning in score.warnings)])
    return Risk(score.model, score.risk, bool(score.high_risk)), Note("predicted_risk", text)
