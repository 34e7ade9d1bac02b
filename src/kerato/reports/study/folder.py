"""A study's folder: the model, the report, the results, and each table and figure as a file."""

import json
import re
from pathlib import Path
from typing import Any

from kerato.domain.errors import KeratoError
from kerato.domain.files import as_text, check_places, write_folder
from kerato.domain.plain import to_json_text, to_plain
from kerato.models.file import Model, model_text
from kerato.reports.pdf import render_png
from kerato.reports.spreadsheet import csv_bytes
from kerato.reports.study.document import Chart, Report, Sheet

FIGURE_FORMATS = ("svg", "png", "none")
_EXPORT = re.compile(r"[\w-]+\.csv|figures/[\w-]+\.(svg|png)")


def check_outputs(out: Path, figures: str, *, force: bool) -> None:
    """Call before the work starts."""
    if figures.casefold() not in FIGURE_FORMATS:
        raise KeratoError(f"The figures' format is '{figures}'. Give {', '.join(FIGURE_FORMATS)} (--figures).")
    if out.is_file():
        raise KeratoError(f"{out} is a file. Name a folder for the results (--out).")
    check_places(out, force=force)


def study_name(out: Path, fallback: str) -> str:
    """A model is named after its folder."""
    return as_text(out.resolve().name)[:60].strip() or fallback


def write_study(out: Path, report: Report, results: Any, model: Model, *, figures: str = "svg") -> None:
    contents: dict[str, str | bytes] = {
        "model.json": model_text(model),
        "report.html": report.html(),
    }
    suffix = figures.casefold()
    for block in report.blocks:
        if isinstance(block, Sheet) and block.name:
            name, content = f"{block.name}.csv", csv_bytes(block.exported() or [dict.fromkeys(block.header)])
        elif isinstance(block, Chart) and suffix != "none":
            name = f"figures/{block.name}.{suffix}"
            content = render_png(block.picture) if suffix == "png" else block.picture.svg.encode()
        else:
            continue
        if name in contents:
            raise ValueError(f"Two parts of the report are named {name}.")
        contents[name] = content
    before = _written_before(out)
    if before or not (out / "report.html").exists():  # otherwise an earlier study has lost its list of files
        for name in contents.keys() - before:  # --force replaces a study, never a table of the user's own
            if name.endswith(".csv") and (out / name).exists():
                raise KeratoError(f"{out / name} is not from an earlier study. Move it, or choose another folder.")
    write_folder(out, {**contents, "results.json": to_json_text({**to_plain(results), "files": list(contents)})})
    for name in before - contents.keys():  # an earlier study's table must not pass for this one's
        (out / name).unlink(missing_ok=True)


def _written_before(out: Path) -> set[str]:
    try:
        names = json.loads((out / "results.json").read_bytes())["files"]
        return {name for name in names if _EXPORT.fullmatch(name)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
