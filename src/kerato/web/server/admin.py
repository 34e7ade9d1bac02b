"""`kerato admin`. All but restoring work while the server runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from kerato.domain.errors import KeratoError, located
from kerato.domain.files import as_text, check_places
from kerato.domain.progress import Progress, no_progress
from kerato.domain.table import TableOptions
from kerato.web.folder import Site, open_folder
from kerato.web.server.manifest import read_manifest
from kerato.web.server.serve import opened


@dataclass(frozen=True)
class Imported:
    to_records: int
    new_patients: int
    to_inbox: int
    already_imported: int
    failures: list[str]
    remarks: list[str]


def add_user(
    username: str, *, role: str, full_name: str, password: str | None, data: Path | None, database_url: str | None
) -> str:
    with _clinic(open_folder(data, database_url=database_url, demo=None)):
        from kerato.web.accounts import users

        return users.add_user(None, username, role, full_name, password)


def reset_password(username: str, *, data: Path | None) -> str:
    with _clinic(open_folder(data, demo=None, create=False)):
        from kerato.web.accounts import users
        from kerato.web.records.models import User

        if (user := User.objects.filter(username=User.normalize_username(username)).first()) is None:
            raise KeratoError(f"The clinic has no user '{username}'.")
        return users.reset_password(None, user)


def import_files(
    paths: Sequence[Path],
    *,
    data: Path | None,
    database_url: str | None = None,
    table_options: TableOptions,
    progress: Progress = no_progress,
    answers: dict[str, Any],
) -> Imported:
    """As the Import page does it, but without a preview."""
    from kerato.readers.scans import find_exams
    from kerato.readers.tables.mapping import read_mapping

    found = find_exams(paths)
    files = [Path(str(file)) for file in chain(*(exam.files for exam in found.exams), found.others)]
    answers = answers | asdict(table_options)
    if mapping := answers.pop("mapping_file"):
        answers["columns"] = read_mapping(mapping) | answers["columns"]
    answers |= {name: ",".join(answers[name] or ()) for name in ("eye_codes", "sex_codes")}
    with _clinic(open_folder(data, database_url=database_url, demo=None)):
        from kerato.web.imports.batches import receive, tally
        from kerato.web.imports.unpacking import is_litter, unpack
        from kerato.web.imports.work import run_now

        files = [path for path in files if not is_litter(path.name)]
        remarks = [f"{path} is no file or plain folder, and was passed over." for path in files if not path.is_file()]

        def streams() -> Iterator:
            for path in filter(Path.is_file, files):
                with path.open("rb") as stream:
                    yield as_text(path), stream

        batch = receive(None, "Command line", unpack(streams()), unattended=True, **answers)
        run_now(batch, progress)
        if batch.error:
            raise KeratoError(batch.error)
        counts, tables = tally(batch), batch.result["tables"]
        return Imported(
            to_records=counts["filed"],
            new_patients=counts["new_patient"],
            to_inbox=counts["inbox"],
            already_imported=counts["known"],
            failures=[failure["text"] for failure in batch.result["failures"]],
            remarks=remarks + [line for table in tables for line in (table["summary"], *table["remarks"]) if line],
        )


def backup(out: Path, *, data: Path | None, force: bool) -> None:
    if out.is_dir():
        raise KeratoError(located("this is a folder", file=out, remedy="Name the file to write, such as clinic.zip."))
    check_places(out, force=force)
    site = open_folder(data, demo=None, create=False)
    with opened(site):
        from kerato.web.records.audit import audit
        from kerato.web.server.backup import write_backup
        from kerato.web.server.upgrade import is_current

        write_backup(site, out)
        if is_current():
            audit(None, "made a backup")


def restore(path: Path, *, data: Path | None, database_url: str | None, force: bool) -> Path | None:
    """Returns where the records that it replaced are kept."""
    manifest = read_manifest(path)
    site = open_folder(data, database_url=database_url, demo=manifest["demo"])
    if manifest["database"] != ("postgresql" if site.database_url else "sqlite"):
        remedy = "Restore it without a database URL." if site.database_url else "Give a new folder and --database-url."
        raise KeratoError(located(f"this is a backup of a {manifest['database']} database", file=path, remedy=remedy))
    with site.locked(), opened(site):
        from django.contrib.sessions.models import Session

        from kerato.web.records.audit import audit
        from kerato.web.server.backup import restore_backup
        from kerato.web.server.upgrade import migrate

        def finish() -> None:
            migrate()
            Session.objects.all().delete()
            audit(None, "restored a backup", made=manifest["created"])

        return restore_backup(site, path, manifest, finish, force=force)


@contextmanager
def _clinic(site: Site) -> Iterator[None]:
    with opened(site):
        from kerato.web.server.upgrade import is_current, upgrade

        if not is_current():
            with site.locked():
                upgrade(site)
        yield
