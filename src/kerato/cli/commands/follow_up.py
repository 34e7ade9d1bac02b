"""`kerato follow-up`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kerato.cli.app import Force, Jobs, Json, OptionalDevice, app
from kerato.cli.console import print_json, progress_bar, say
from kerato.cli.table_options import with_table_options
from kerato.cli.visit_options import ClinicalOption, VisitPaths, exit_on_failures, show_reading
from kerato.clinical.intervals import DEFAULT_INTERVALS as USUAL
from kerato.clinical.intervals import INTERVAL_LABELS, Intervals
from kerato.domain.bulk import in_bulk
from kerato.domain.table import TableOptions


def _months(name: str) -> Any:
    return typer.Option(metavar="N", help=f"{INTERVAL_LABELS[name]}.")


@app.command("follow-up")
@with_table_options
@in_bulk()
def follow_up(
    paths: VisitPaths,
    json: Json = False,
    device: OptionalDevice = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="Only this patient.")] = None,
    clinical: ClinicalOption = None,
    limits: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="From `kerato study repeatability`. One for each device.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="A progression model. A high risk shortens the next visit.")
    ] = None,
    today: Annotated[str | None, typer.Option(metavar="DATE", help="Judge as of this day, such as 2025-04-30.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report: .html or .pdf.")] = None,
    review_months: Annotated[int, _months("review_months")] = USUAL.review_months,
    repeat_months: Annotated[int, _months("repeat_months")] = USUAL.repeat_months,
    close_months: Annotated[int, _months("close_months")] = USUAL.close_months,
    watch_months: Annotated[int, _months("watch_months")] = USUAL.watch_months,
    routine_months: Annotated[int, _months("routine_months")] = USUAL.routine_months,
    jobs: Jobs = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Tell progression from device noise, and say when to see each eye."""
    from kerato.api.follow_up import follow_up
    from kerato.cli.follow_up_summary import show_eyes

    with progress_bar("Reading") as progress:
        found = follow_up(
            paths,
            device=device,
            patient=patient,
            clinical=clinical,
            limits=limits,
            model=model,
            today=today,
            intervals=Intervals(review_months, repeat_months, close_months, watch_months, routine_months),
            report=report,
            table_options=table_options,
            jobs=jobs,
            force=force,
            progress=progress,
        )
    show_reading(found.accounts, found.notes)
    if json:
        print_json(found)
    else:
        show_eyes(found.eyes, found.today)
    if report:
        say(f"Wrote {report}")
    exit_on_failures(found.failures)
