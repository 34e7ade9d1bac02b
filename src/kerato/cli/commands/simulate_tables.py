"""`kerato simulate staging` and `kerato simulate visits`."""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.app import Force, RequiredDevice, Seed, simulate

Out = Annotated[Path, typer.Option(metavar="FILE", help="The table to write: .csv, .tsv or .xlsx.")]
Patients = Annotated[int, typer.Option(min=1, metavar="N", help="How many patients.")]


@simulate.command()
def staging(
    out: Out, device: RequiredDevice = "sirius", patients: Patients = 178, seed: Seed = 0, force: Force = False
) -> None:
    """A cohort of healthy, early and mild eyes with 27 variables."""
    from kerato.api.simulate_tables import simulate_staging

    cohort = simulate_staging(out, device=device, patients=patients, seed=seed, force=force)
    print(f"Wrote {len(cohort):,} simulated eyes to {out}. The column 'grade' holds healthy, early or mild.")


@simulate.command()
def visits(
    out: Out,
    device: RequiredDevice = "pentacam",
    patients: Patients = 200,
    visits: Annotated[int, typer.Option(metavar="N", help="Visits for each patient.")] = 5,
    repeats: Annotated[int, typer.Option(metavar="N", help="Scans of each eye at the first visit.")] = 2,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Both eyes of patients with keratoconus over several visits."""
    from kerato.api.simulate_tables import simulate_visits

    scans = simulate_visits(
        out, device=device, patients=patients, seed=seed, visits=visits, repeats=repeats, force=force
    )
    print(f"Wrote {len(scans):,} simulated scans of {2 * patients:,} eyes to {out}. The true_* columns hold the truth.")
