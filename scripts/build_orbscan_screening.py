"""Rebuild the built-in model `orbscan-screening`: python scripts/build_orbscan_screening.py cornorb.csv"""

import sys
from dataclasses import replace
from pathlib import Path

from kerato.domain.files import write_whole
from kerato.domain.table import TableOptions
from kerato.models.file import BUILTIN_FOLDER, Model, model_text
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.staging.plan import Plan
from kerato.studies.staging.study import run_study

# Age and sex would tell who was recruited rather than what a cornea is like. The asphericities state no zone.
INPUTS = ("k2_d", "astigmatism_d", "central_um", "thinnest_um", "thinnest_x_mm", "thinnest_y_mm")
CARD = {
    "title": "Keratoconus screening from an Orbscan print-out",
    "origin": (
        "Fitted by Kerato on the training part of CornOrb (Lazouni et al. 2026, doi:10.5281/zenodo.20542091), with its "
        "authors' labels. The data set's licence is reported as CC BY 4.0, and by one source as CC BY-NC 4.0."
    ),
    "grades_retics": True,
    "limits": (
        "It was validated within CornOrb only, on no second cohort.",
        "CornOrb labels eyes normal or keratoconus, so how it does on subclinical eyes is unknown. A result of normal "
        "does not clear an eye for refractive surgery.",
        "Its probabilities reflect a cohort in which about two eyes in five have keratoconus.",
        "The RETICS grade comes from acuity by the published rule, and is not learned.",
    ),
}


def build(table: Path) -> Model:
    # CornOrb's "kmax" is steep K.
    read = read_for_study(table, TableOptions({"kmax_value_D": "k2_d"}), outcome="label", predictors=INPUTS)
    cohort = build_cohort(read, outcome="label", device="orbscan", levels="0,1", predictors=INPUTS)
    cohort = replace(cohort, levels=("normal", "keratoconus"))
    return run_study(cohort, Plan(selecting=False, resamples=500), name="orbscan-screening", card=CARD).model


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_whole(BUILTIN_FOLDER / "orbscan-screening.json", model_text(build(Path(sys.argv[1]))))
