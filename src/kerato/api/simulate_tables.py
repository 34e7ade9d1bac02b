"""`kerato simulate staging` and `kerato simulate visits`."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from kerato.domain.files import check_places
from kerato.reports.spreadsheet import check_table_path, write_table
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort


def simulate_staging(
    out: str | Path, *, device: str = "sirius", patients: int = 178, seed: int = 0, force: bool = False
) -> pd.DataFrame:
    """Write a cohort of healthy, early and mild eyes as CSV or xlsx, and return it."""
    return _written(Path(out), force, lambda: staging_cohort(patients, seed, device))


def simulate_visits(
    out: str | Path,
    *,
    device: str = "pentacam",
    patients: int = 200,
    seed: int = 0,
    visits: int = 5,
    repeats: int = 2,
    force: bool = False,
) -> pd.DataFrame:
    """Write the visits of patients with keratoconus as CSV or xlsx, and return them."""
    return _written(Path(out), force, lambda: visit_cohort(patients, seed, device, visits, repeats))


def _written(out: Path, force: bool, simulate: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    check_table_path(out)
    check_places(out, force=force)
    cohort = simulate()
    write_table(out, cohort)
    return cohort
