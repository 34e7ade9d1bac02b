"""Label the cohort of Wajnsztajn et al. 2022 (doi:10.1371/journal.pone.0263528) by the progression paper's limits.

    python scripts/label_after_crosslinking.py after_crosslinking.csv labelled.csv

Every one of these eyes was cross-linked, so they exercise the study but must never give a model for patients.
"""

import sys
from pathlib import Path

import pandas as pd

from kerato.clinical.limits import KMAX, limits_for
from kerato.clinical.progression import is_progressive
from kerato.domain.device import MS39
from kerato.reports.spreadsheet import write_table
from kerato.studies.progression_cohort import OUTCOME, PROGRESSIVE, STABLE

# Only what was known at the baseline, so that not even --predictors all can reach a later measurement.
BASELINE = {
    "study_patient_id": "patient",
    "age_years": "age_years",
    "sex_label": "sex",
    "pachymetry_um": "pachymetry_um",
    "baseline_kmax_d": "kmax_d",
    "baseline_mean_k_d": "km_d",
    "baseline_spherical_equivalent_d": "spherical_equivalent_d",
    "baseline_cylinder_d": "cylinder_d",
    "baseline_cdva_logmar": "cdva_logmar",
}
KMAX_PAIR = ["baseline_kmax_d", "nominal_1year_kmax_d"]


def labelled(source: Path) -> pd.DataFrame:
    """The eyes with both values of Kmax. The source has no dates, so the nominal year is taken as one year."""
    eyes = pd.read_csv(source).dropna(subset=KMAX_PAIR)
    limit = limits_for(MS39)[KMAX]
    rose = [is_progressive(before, after, 1, limit, paper=True) for before, after in eyes[KMAX_PAIR].to_numpy()]
    outcome = [PROGRESSIVE if each else STABLE for each in rose]
    return eyes[list(BASELINE)].rename(columns=BASELINE).assign(**{OUTCOME: outcome})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    table = labelled(Path(sys.argv[1]))
    write_table(Path(sys.argv[2]), table)
    print(f"{len(table)} eyes, of which {(table[OUTCOME] == PROGRESSIVE).sum()} are progressive.")
