"""`kerato study repeatability`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kerato.api.places import Place
from kerato.api.visits import VisitSource, gather_visits
from kerato.clinical.intervals import REPEAT_DAYS
from kerato.clinical.limits_file import FILE_NAME, limits_text
from kerato.domain.catalogue import MEASURES
from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError, Note
from kerato.domain.files import write_folder
from kerato.domain.phrases import split_names
from kerato.domain.plain import to_json_text
from kerato.domain.progress import Progress, no_progress
from kerato.domain.table import Column, TableAccount, TableOptions, find_column
from kerato.reports.repeatability import limits_sheet, repeatability_report
from kerato.reports.spreadsheet import csv_bytes
from kerato.reports.study.folder import check_outputs
from kerato.studies.repeatability import Repeatability, estimate_repeatability


@dataclass(frozen=True)
class RepeatabilityStudy:
    result: Repeatability
    failures: tuple[str, ...]
    notes: tuple[Note, ...]
    accounts: tuple[TableAccount, ...]


def study_repeatability(
    paths: VisitSource,
    *,
    device: str,
    out: Place,
    measures: str | Sequence[str] | None = None,
    bands: str | Sequence[float] | None = None,
    within_days: int = REPEAT_DAYS,
    clinical: Place | None = None,
    seed: int = 0,
    table_options: TableOptions | None = None,
    jobs: int | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> RepeatabilityStudy:
    """Estimate a device's noise limits from repeated scans, and write them to `out` for `follow_up(limits=...)`."""
    folder = Path(out)
    check_outputs(folder, "none", force=force)
    edges = _edges(bands) if isinstance(bands, str) else bands
    gathered = gather_visits(
        paths, device=device, other_devices=True, clinical=clinical, options=table_options, jobs=jobs, progress=progress
    )
    result = estimate_repeatability(
        gathered.visits,
        device=parse_device(device),
        measures=_names(measures, gathered.accounts) if measures else None,
        bands=edges,
        within_days=within_days,
        seed=seed,
    )
    write_repeatability(result, folder)
    return RepeatabilityStudy(result, tuple(gathered.failures), tuple(gathered.notes), tuple(gathered.accounts))


def write_repeatability(result: Repeatability, out: Path) -> None:
    write_folder(
        out,
        {
            FILE_NAME: limits_text(result.limits),
            "report.html": repeatability_report(result).html(),
            "results.json": to_json_text(result),
            "repeatability.csv": csv_bytes(limits_sheet(result).exported()),
        },
    )


def _edges(bands: str) -> list[float]:
    try:
        return [] if bands.strip().casefold() == "none" else [float(edge) for edge in bands.split(",")]
    except ValueError:
        raise KeratoError(f"--bands is '{bands}'. Give values of Kmax, as in 48,53,58, or none.") from None


def _names(measures: str | Sequence[str], accounts: Sequence[TableAccount]) -> list[str]:
    """By a table's own header, or by any name that the catalogue knows."""
    columns = [column for account in accounts for column in account.columns if column.name in MEASURES]
    columns += [Column(name, name, known=True) for name in MEASURES]
    names = []
    for typed in split_names(measures):
        if (name := find_column(columns, typed)) is None:
            raise KeratoError(f"--measures names '{typed}', which is no known measure. Give --column '{typed}=NAME'.")
        names.append(name)
    return list(dict.fromkeys(names))
