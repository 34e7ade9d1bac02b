"""Rebuild the built-in model `emklas-demo`: python scripts/build_emklas_demo.py"""

from kerato.domain.files import write_whole
from kerato.models.file import BUILTIN_FOLDER, Model, model_text
from kerato.simulate.staging_cohort import GRADES, staging_cohort
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.staging.plan import PRESETS, Plan
from kerato.studies.staging.study import run_study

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
    cohort = build_cohort(table, outcome="grade", device="sirius", levels=GRADES, predictors=INPUTS)
    return run_study(cohort, Plan(selecting=False), name="emklas-demo", card=CARD).model


if __name__ == "__main__":
    write_whole(BUILTIN_FOLDER / "emklas-demo.json", model_text(build()))
