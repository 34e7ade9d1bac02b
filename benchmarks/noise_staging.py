"""What each protocol claims for cohorts of pure noise, where the truth is 0.5: python -m benchmarks.noise_staging"""

import numpy as np
import pandas as pd

from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.staging.plan import Plan
from kerato.studies.staging.result import StagingStudy
from kerato.studies.staging.study import run_study

COHORTS = 20
COUNTS = {"healthy": 74, "early": 61, "mild": 43}


def noise_study(seed: int, plan: Plan, gaps: bool = False) -> StagingStudy:
    """With `gaps`, healthy eyes lack 8% of their values and the others 3%, which a leak would find."""
    grade = np.repeat(list(COUNTS), list(COUNTS.values()))
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(len(grade), 27))).add_prefix("noise_")
    if gaps:
        frame = frame.mask(rng.random(frame.shape) < np.where(grade == "healthy", 0.08, 0.03)[:, None])
    choices = {"outcome": "grade", "patient": "none", "predictors": "all"}
    table = read_for_study(frame.assign(grade=grade), **choices)
    return run_study(build_cohort(table, device="none", levels=list(COUNTS), **choices), plan, jobs=1)


def main() -> None:
    # With one eye a patient, a default study also holds the paper's bootstrap, on the same resamples.
    studies = [noise_study(seed, Plan(seed=seed)) for seed in range(COHORTS)]
    gappy = [noise_study(seed, Plan(seed=seed), gaps=True) for seed in range(COHORTS)]
    for protocol, bootstraps in (
        ("default", [study.resampled.whole_procedure for study in studies]),
        ("paper", [study.resampled.fixed_terms for study in studies]),
        ("default, with gaps", [study.resampled.whole_procedure for study in gappy]),
    ):
        areas = np.array([bootstrap.mean_auc.value for bootstrap in bootstraps])
        error = areas.std(ddof=1) / np.sqrt(COHORTS)
        print(f"{protocol}: mean AUC {areas.mean():.3f} (SE {error:.3f}; {areas.min():.2f} to {areas.max():.2f})")
    print(
        f"models that the clinic would use: {sum(study.auc.low > 0.5 for study in (*studies, *gappy))} of {2 * COHORTS}"
    )


if __name__ == "__main__":
    main()
