"""`kerato analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from kerato.cli.app import Force, Jobs, Json, OptionalDevice, app, option
from kerato.cli.console import print_json, progress_bar, say
from kerato.cli.table_options import show_table, with_table_options
from kerato.domain.table import TableOptions


@app.command()
@with_table_options
def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Exported scans, or folders of them.")],
    json: Json = False,
    eye: Annotated[str | None, option("OD|OS", "For one scan whose file does not say.")] = None,
    device: OptionalDevice = None,
    age: Annotated[float | None, option("N", "Age in years, for one scan.")] = None,
    sex: Annotated[str | None, option("m|f", "For one scan.")] = None,
    cdva: Annotated[str | None, option("VALUE", "Acuity with spectacles: 0.8, 20/40 or 6/9. For one scan.")] = None,
    logmar: Annotated[float | None, option("N", "The same acuity as logMAR.")] = None,
    clinical: Annotated[Path | None, option("TABLE", "Identity, acuity, diagnosis and surgery for each eye.")] = None,
    model: Annotated[list[str] | None, option("FILE", "A model file or built-in name. Repeatable.")] = None,
    report: Annotated[Path | None, option("FILE", "Write a report: .html or .pdf.")] = None,
    mesh: Annotated[Path | None, option("FILE", "Write one eye's solid: .stl, .obj, .ply, .glb or .off.")] = None,
    table: Annotated[Path | None, option("FILE", "Write a row for each scan: .csv or .xlsx.")] = None,
    full_paths: Annotated[
        bool, typer.Option("--full-paths", help="Keep patients' names in the file paths of --json and --table.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Use this Dask cluster, which must see the files.")] = None,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Measure, screen and grade eyes from a tomographer's exports."""
    from kerato.api.analyze import analyze

    with progress_bar("Analysing") as progress:
        analysis = analyze(
            paths,
            eye=eye,
            device=device,
            age=age,
            sex=sex,
            cdva=cdva,
            logmar=logmar,
            clinical=clinical,
            model=model or (),
            report=report,
            mesh=mesh,
            table=table,
            table_options=table_options,
            full_paths=full_paths,
            spool=True,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            progress=progress,
        )
    if analysis.clinical_account:
        show_table(analysis.clinical_account)
    if json:
        print_json(iter(analysis))
    else:
        from kerato.cli.scan_summary import show_assessments

        show_assessments(analysis.assessments)
    for note in analysis.notes:
        say(note.text)
    for path in filter(None, (report, mesh, table)):
        say(f"Wrote {path}")
    for failure in analysis.failures:
        say(f"kerato: {failure.text}")
    if analysis.failures:
        say(f"{len(analysis):,} analysed, {len(analysis.failures):,} failed.")
        raise typer.Exit(1)
