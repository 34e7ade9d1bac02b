"""kerato study progression"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kerato.cli import study_options as options
from kerato.cli.app import Force, Jobs, Json, RequiredDevice, Seed, option, study
from kerato.cli.console import print_json, progress_bar, say
from kerato.cli.table_options import with_table_options
from kerato.domain.table import TableOptions
from kerato.stats.nested.defaults import FOLDS, SHUFFLES, TREES

if TYPE_CHECKING:
    from kerato.studies.progression.eyes import StudyEyes


@study.command()
@with_table_options
def progression(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Visits; or one row an eye, with --outcome.")],
    device: RequiredDevice,
    out: options.Out,
    outcome: options.OptionalOutcome = None,
    positive: options.Positive = None,
    patient: options.Patient = None,
    predictors: options.Predictors = None,
    learners: Annotated[str | None, option("rf,knn,nnet,svm,glm", "The learners to try. Default: all.")] = None,
    filters: Annotated[str | None, option("none,ttest,pls,rf,boruta", "The filters to try. Default: all.")] = None,
    protocol: options.Protocol = None,
    outer_folds: Annotated[int, option("N", "Folds that test the model.")] = FOLDS,
    inner_folds: Annotated[int, option("N", "Folds that choose it, within each outer fold.")] = FOLDS,
    trees: Annotated[int, option("N", "Trees in a forest.")] = TREES,
    keep: Annotated[int | None, option("N", "The most predictors that a filter keeps.")] = None,
    shuffles: Annotated[int, option("N", "Shuffles of the labels, to compare stability with.")] = SHUFFLES,
    limits: Annotated[Path | None, option("FILE", "The clinic's own noise limits, to label visits with.")] = None,
    seed: Seed = 0,
    figures: options.FigureFormat = "svg",
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Run on a Dask cluster, which is sent the eyes' values.")
    ] = None,
    as_json: Json = False,
    force: Force = False,
    *,
    table_options: TableOptions,
) -> None:
    """Fit and validate a model of 12-month progression from one scan. If interrupted, run it again to resume."""
    from kerato.api.study_progression import study_progression

    with progress_bar("Progression study") as progress:
        result = study_progression(
            table,
            device=device,
            out=out,
            outcome=outcome,
            positive=positive,
            patient=patient,
            predictors=predictors,
            learners=learners,
            filters=filters,
            protocol=protocol,
            outer_folds=outer_folds,
            inner_folds=inner_folds,
            trees=trees,
            keep=keep,
            shuffles=shuffles,
            limits=limits,
            seed=seed,
            figures=figures,
            jobs=jobs,
            scheduler=scheduler,
            force=force,
            table_options=table_options,
            progress=progress,
            on_eyes=_tell_eyes,
        )
    if result.run.resumed:
        say(f"Resumed an interrupted run, of which {result.run.resumed} steps were done.")
    for note in result.notes:
        if note.code == "empty_selection":
            say(note.text)
    if as_json:
        print_json(result)
    else:
        print(f"{result.headline}.", *(f"- {sentence}" for sentence in result.summary), sep="\n")
    say(f"Wrote {out / 'report.html'} and {out / 'model.json'}.")


def _tell_eyes(eyes: "StudyEyes") -> None:
    options.tell_cohort(eyes.cohort)
    if labelling := eyes.labelling:
        say(f"The visits were of {labelling.eyes_given:,} eyes, and gave {len(labelling.table.frame):,} baseline rows.")
        for each in labelling.left_out:
            say(f"  Left out: {each.eyes:,} with {each.reason.text}")
    say(eyes.definition)
