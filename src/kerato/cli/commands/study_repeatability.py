"""`kerato study repeatability`."""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.app import Force, Jobs, RequiredDevice, Seed, study
from kerato.cli.console import progress_bar, say
from kerato.cli.table_options import with_table_options
from kerato.cli.visit_options import ClinicalOption, VisitPaths, exit_on_failures, show_reading
from kerato.clinical.intervals import REPEAT_DAYS
from kerato.domain.catalogue import MEASURES
from kerato.domain.table import TableOptions


@study.command()
@with_table_options
def repeatability(
    paths: VisitPaths,
    device: RequiredDevice,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the limits and the report.")],
    measures: Annotated[str | None, typer.Option(metavar="A,B,...", help="Default: all that were scanned.")] = None,
    bands: Annotated[
        str | None, typer.Option(metavar="48,53,58|none", help="Where bands of Kmax end. Default: as published.")
    ] = None,
    within_days: Annotated[int, typer.Option(metavar="N", help="Scans this near are repeats.")] = REPEAT_DAYS,
    clinical: ClinicalOption = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Estimate your device's noise limits from repeated scans."""
    from kerato.api.study_repeatability import study_repeatability
    from kerato.clinical.limits_file import FILE_NAME

    with progress_bar("Reading") as progress:
        done = study_repeatability(
            paths,
            device=device,
            out=out,
            measures=measures,
            bands=bands,
            within_days=within_days,
            clinical=clinical,
            seed=seed,
            table_options=table_options,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    result = done.result
    show_reading(done.accounts, [*done.notes, *result.notes])
    for why, count in result.left_out:
        say(f"Scans left out, {why.text}: {count:,}")
    print(f"{result.scans:,} scans of {result.eyes:,} {'simulated ' * result.simulated}eyes. Limits (95% interval):")
    for noise in result.measures if measures else result.judged or result.measures:
        measure = MEASURES[noise.measure]
        print(", ".join(filter(None, [measure.label, measure.unit])))
        for band in noise.bands:
            found = (
                band.limit.show(measure.decimals or 1) if band.limit else f"none: {band.reason and band.reason.text}"
            )
            print(f"  Kmax {band.band:<22}{band.eyes:>7,} eyes   {found}")
    say(f"Wrote {out / 'report.html'}, which has every measure. Give --limits {out / FILE_NAME} to follow-up.")
    exit_on_failures(done.failures)
