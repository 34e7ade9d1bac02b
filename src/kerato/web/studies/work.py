"""A study's background work. Its outputs are stored in one transaction, so they are whole or absent."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from django.conf import settings
from django.db import transaction

import kerato
from kerato.domain.errors import KeratoError
from kerato.domain.progress import Progress, no_progress
from kerato.models.file import Model, load_model
from kerato.readers.tables import NamedBytes
from kerato.studies.validation.overlap import training_rows
from kerato.web.answers import REMARKS_LISTED, table_options
from kerato.web.disk import require_database_room
from kerato.web.jobs.running import claim, note, running
from kerato.web.records.in_use import parsed_file
from kerato.web.records.models import Adopted, Job, StoredFile, Study
from kerato.web.studies.cohorts import eyes_table, visits_table

RECORDS = "clinic-records.csv"
_OWN_OPTIONS: dict[str, tuple[str, ...]] = {
    Study.Kind.STAGING: ("outcome", "levels", "patient", "predictors", "categories", "preset", "protocol", "seed"),
    Study.Kind.PROGRESSION: ("outcome", "positive", "patient", "predictors", "learners", "filters", "protocol", "seed"),
    Study.Kind.VALIDATION: ("outcome", "levels", "positive", "patient", "seed"),
}


def run_study(key: str) -> None:
    if not claim(key):
        return
    study = Study.objects.get(pk=key)
    # The folder outlives a kill, so that a progression study resumes from its finished folds.
    folder = settings.SITE.scratch / str(study.pk)
    with running(study) as progress:
        if study.kind == Study.Kind.EXPORT:
            outputs = {"cohort.csv": visits_table(progress=progress)}
        else:
            out = folder / study.name  # which names the model
            _run(study, _table(study, progress), out, progress)
            outputs = {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}
        files = [StoredFile.of(study, name, content, is_output=True) for name, content in outputs.items()]
        require_database_room(sum(len(file.packed) for file in files))
        with transaction.atomic():
            note(study, state=Job.State.DONE)
            StoredFile.objects.bulk_create(files, batch_size=10)
    shutil.rmtree(folder, ignore_errors=True)


def _table(study: Study, progress: Progress) -> NamedBytes:
    """The records are read once, so that a resumed study has the same eyes."""
    stored = StoredFile.objects.filter(job=study, is_output=False).first()
    if stored is None:
        by_eye = study.kind in (Study.Kind.STAGING, Study.Kind.VALIDATION)
        content = (eyes_table if by_eye else visits_table)(study.options["device"], progress)
        (stored := StoredFile.of(study, RECORDS, content)).save(force_insert=True)
    return NamedBytes(stored.name, stored.content)


def _run(study: Study, table: NamedBytes, out: Path, progress: Progress) -> None:
    given = study.options
    options: dict[str, Any] = {name: given[name] for name in _OWN_OPTIONS.get(study.kind, ()) if given.get(name)}
    options |= {"device": given["device"], "out": out, "force": True, "table_options": table_options(given)}
    long_work: dict[str, Any] = {
        "progress": progress,
        "jobs": max(1, (os.cpu_count() or 1) - 1),
    }  # a core is left for the pages
    out.mkdir(parents=True, exist_ok=True)
    match study.kind:
        case Study.Kind.STAGING:
            kerato.study_staging(table, **options, **long_work)
        case Study.Kind.PROGRESSION:
            limits = None if given.get("outcome") else _limits_file(given["device"], out.parent)
            kerato.study_progression(table, limits=limits, **options, **long_work)
        case Study.Kind.VALIDATION:
            model = _model(given["model"])
            kerato.validate(table, model=model, training=_training_rows(model), **options)
        case _:
            [account] = kerato.study_repeatability(table, seed=given["seed"], **options).accounts
            note(study, result={"remarks": [account.summary, *account.remarks(REMARKS_LISTED)]})


def _training_rows(model: Model) -> pd.DataFrame | None:
    """The rows that a model was fitted on, if its study is kept here. A validation leaves out their patients."""
    fitted = Study.objects.filter(kind__in=(Study.Kind.STAGING, Study.Kind.PROGRESSION), state=Job.State.DONE)
    for study in (study for study in fitted if study.name == model.name):
        with suppress(KeratoError):  # the card then says that the test is not known to be independent
            patient = None if study.options.get("patient") == "none" else study.options.get("patient")
            return training_rows(model, _table(study, no_progress), table_options(study.options), patient)
    return None


def _model(choice: str) -> Any:
    kind, _, key = choice.partition(":")
    return load_model(key) if kind == "builtin" else parsed_file(Adopted.objects.get(pk=key).pk)


def _limits_file(device: str, folder: Path) -> Path | None:
    """Eyes are labelled by the limits that the clinic judges them by."""
    for adopted in Adopted.objects.filter(in_use=True, kind=Adopted.Kind.LIMITS, simulated=settings.DEMO):
        if device in adopted.devices:
            (path := folder / "limits.json").write_text(adopted.content, encoding="utf-8")
            return path
    return None
