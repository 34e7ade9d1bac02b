"""`kerato simulate scans`."""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.app import Force, Jobs, Seed, simulate
from kerato.cli.console import progress_bar


@simulate.command()
def scans(
    out: Annotated[Path, typer.Option(metavar="PATH", help="The folder to write into.")],
    device: Annotated[str, typer.Option(metavar="D", help="pentacam, sirius or ms39.")] = "pentacam",
    patients: Annotated[int, typer.Option(metavar="N", help="Each has both eyes scanned.")] = 3,
    visits: Annotated[int, typer.Option(metavar="N", help="Visits of each patient, six months apart.")] = 1,
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Write healthy and keratoconic corneas as a device exports them."""
    from kerato.api.simulate_scans import simulate_scans
    from kerato.domain.scan import TRUTH_FILE

    with progress_bar("Simulating") as progress:
        written = simulate_scans(
            out, device=device, patients=patients, visits=visits, seed=seed, jobs=jobs, force=force, progress=progress
        )
    print(f"Wrote {len(written):,} simulated scans to {out}.")
    print(f"{out / TRUTH_FILE} holds the truth about each, and serves as a --clinical table.")
