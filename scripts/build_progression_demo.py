"""Rebuild the built-in model `progression-demo`: python scripts/build_progression_demo.py"""

from kerato.domain.device import MS39, PENTACAM, SIRIUS
from kerato.domain.files import write_whole
from kerato.models.file import BUILTIN_FOLDER, Model, model_text
from kerato.simulate.visit_cohort import visit_cohort
from kerato.stats.nested.plan import Plan
from kerato.stats.nested.runner import Execution
from kerato.studies.progression.eyes import StudyEyes, followed_eyes
from kerato.studies.progression.study import run_study
from kerato.studies.progression_cohort import OUTCOME
from kerato.studies.validation import validate_model

NAME = "progression-demo"
INPUTS = ("age_years", "kmax_d", "thinnest_um")  # every device gives them, and they are quick to type
ORIGIN = (
    "Fitted by Kerato on simulated visits, in which young and steep eyes progress faster. It is not the paper's model."
)
LIMIT = "Its performance describes the simulator, and says nothing of real eyes."


def simulated_eyes(device: str, seed: int) -> StudyEyes:
    visits = visit_cohort(patients=1000, seed=seed, device=device, visits=3, repeats=1)
    return followed_eyes(visits, None, device=device, patient=None, predictors=INPUTS, paper=False)


def build() -> Model:
    plan = Plan(learners=("glm",), filters=("none",), shuffles=0)
    model = run_study(simulated_eyes(PENTACAM, seed=0), plan, Execution(), NAME).model
    model = model.with_card(origin=ORIGIN, limits=(*model.card.limits, LIMIT))
    for seed, device in enumerate((MS39, SIRIUS), start=1):
        model = validate_model(
            model, simulated_eyes(device, seed).labelling.table, outcome=OUTCOME, device=device
        ).model
    return model


if __name__ == "__main__":
    write_whole(BUILTIN_FOLDER / f"{NAME}.json", model_text(build()))
