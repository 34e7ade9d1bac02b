"""Rebuild the built-in model `emklas-demo`: python scripts/build_emklas_demo.py"""

from kerato.domain.device import MS39, PENTACAM, SIRIUS
from kerato.domain.files import write_whole
from kerato.models.file import BUILTIN_FOLDER, Model, model_text
from kerato.simulate.staging_cohort import GRADES, staging_cohort
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.staging.plan import PRESETS, Plan
from kerato.studies.staging.study import run_study
from kerato.studies.validation import validate_source

INPUTS = PRESETS["emklas"]
CARD = {
    "title": "A demonstration with EMKLAS's five inputs",
    "origin": (
        "Fitted by Kerato on simulated eyes. It has the inputs of the EMKLAS paper, but not its coefficients, which "
        "are not available to us."
    ),
    "min_cdva_decimal": 0.6,  # where RETICS grade II, the paper's last stage, ends
    "limits": ("Its performance describes the simulator. It is not the paper's, and says nothing of real eyes.",),
}


def build() -> Model:
    table = read_for_study(staging_cohort(patients=2000, seed=0), outcome="grade", predictors=INPUTS)
    cohort = build_cohort(table, outcome="grade", device=SIRIUS, levels=GRADES, predictors=INPUTS)
    model = run_study(cohort, Plan(selecting=False), name="emklas-demo", card=CARD).model
    for seed, device in enumerate((PENTACAM, MS39), start=1):
        eyes = staging_cohort(patients=1000, seed=seed, device=device)
        model = validate_source(model, eyes, outcome="grade", device=device).model
    return model


if __name__ == "__main__":
    write_whole(BUILTIN_FOLDER / "emklas-demo.json", model_text(build()))
