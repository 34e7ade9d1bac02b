"""Backups: one zip with a manifest and a snapshot of the database, which holds everything, original files included.

Neither writing nor restoring goes through the application's tables, so both work on the format of an older release.
"""

import datetime
import json
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from kerato import __version__
from kerato.domain.errors import KeratoError
from kerato.domain.files import rename_together, written_whole
from kerato.web.folder import BACKUPS_FOLDER, DATABASE_FILE, REPLACED_PREFIX, Site
from kerato.web.server.manifest import DAMAGE, FORMAT, FORMAT_VERSION, MANIFEST, damaged

_TABLE_PREFIXES = ("auth_", "axes_", "django_", "records_")
_BLOCK_BYTES = 1 << 20


def write_backup(site: Site, path: Path) -> None:
    """The snapshot is of one instant, and the server can go on writing."""
    with written_whole(path) as draft:
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            manifest = {
                "format": FORMAT,
                "format_version": FORMAT_VERSION,
                "kerato": __version__,
                "created": datetime.datetime.now().astimezone().isoformat(timespec="seconds"),
                "database": connection.vendor,
                "demo": site.demo,
                "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
            }
            if site.database_url:
                manifest["tables"] = _copy_out(archive)
            else:
                with tempfile.TemporaryDirectory(dir=site.scratch) as folder, connection.cursor() as cursor:
                    snapshot = Path(folder, DATABASE_FILE)
                    cursor.execute("VACUUM INTO CAST(%s AS TEXT)", [bytes(snapshot)])  # a path need not be UTF-8
                    archive.write(snapshot, DATABASE_FILE)
            archive.writestr(MANIFEST, json.dumps(manifest, indent=2))


def restore_backup(
    site: Site, path: Path, manifest: dict[str, Any], finish: Callable[[], None], *, force: bool
) -> Path | None:
    """Call it with the folder locked. Returns where the records that it replaced are kept.

    `finish` works on the restored records before they take the place of the old, so a failure in it changes nothing.
    """
    refuse_newer(map(tuple, manifest["migrations"]), str(path))
    occupied = bool(_tables()) if site.database_url else (site.folder / DATABASE_FILE).exists()
    if occupied and not force:
        raise KeratoError(
            f"{site.folder} already holds a clinic. Give another --data folder, or --force to replace it."
        )
    name = f"{REPLACED_PREFIX}{datetime.datetime.now():%Y%m%d-%H%M%S-%f}"
    kept = site.folder / BACKUPS_FOLDER / name if occupied else None
    try:
        with zipfile.ZipFile(path) as archive:
            if not site.database_url:
                _swap_file(site, archive, finish, kept)
                return kept
            if kept:
                write_backup(site, kept := kept.with_suffix(".zip"))
            with transaction.atomic():
                _copy_in(archive, manifest)
                connection.check_constraints()  # PostgreSQL alters no table whose checks are still deferred
                finish()
            return kept
    except (*DAMAGE, sqlite3.DatabaseError) as error:
        raise damaged(path) from error
    except OSError as error:
        raise KeratoError(f"Nothing was restored to {site.folder}: {error.strerror}.") from error


def refuse_newer(applied: Iterable[Any], what: str) -> None:
    known = MigrationLoader(None).disk_migrations
    if any(migration[0] == "records" and migration not in known for migration in applied):
        raise KeratoError(f"{what} comes from a newer Kerato than this one, {__version__}. Upgrade Kerato.")


def _swap_file(site: Site, archive: zipfile.ZipFile, finish: Callable[[], None], kept: Path | None) -> None:
    """The old files are moved and not opened, since damage to them may be why the backup is wanted."""
    with tempfile.TemporaryDirectory(dir=site.scratch) as folder:
        snapshot = Path(archive.extract(DATABASE_FILE, folder))
        with closing(sqlite3.connect(snapshot)) as database:
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
        with _connected_to(snapshot):
            finish()
        (aside := kept or Path(folder, "leftovers")).mkdir(parents=True)
        old = [(file, aside / file.name) for file in site.folder.glob(f"{DATABASE_FILE}*")]
        rename_together([*old, (snapshot, site.folder / DATABASE_FILE)])


@contextmanager
def _connected_to(file: Path) -> Iterator[None]:
    connection.close()
    usual, connection.settings_dict["NAME"] = connection.settings_dict["NAME"], str(file)
    try:
        yield
        with connection.cursor() as cursor:  # closing does this too, but says nothing if the disk is full
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        connection.close()
        connection.settings_dict["NAME"] = usual


def _tables() -> list[str]:
    return [name for name in connection.introspection.table_names() if name.startswith(_TABLE_PREFIXES)]


def _copy(table: str, columns: list[str]) -> str:
    quote = connection.ops.quote_name
    return f"COPY {quote(table)} ({', '.join(map(quote, columns))})"


@transaction.atomic
def _copy_out(archive: zipfile.ZipFile) -> dict[str, list[str]]:
    tables = {}
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for table in _tables():
            tables[table] = [column.name for column in connection.introspection.get_table_description(cursor, table)]
            with (
                archive.open(f"{table}.copy", "w", force_zip64=True) as member,
                cursor.copy(f"{_copy(table, tables[table])} TO STDOUT") as rows,
            ):
                member.writelines(rows)
    return tables


def _copy_in(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> None:
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"DROP TABLE {quote(table)} CASCADE")
        MigrationExecutor(connection).migrate(list(dict(manifest["migrations"]).items()))
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
        cursor.execute(f"TRUNCATE {', '.join(map(quote, _tables()))}")
        for table, columns in manifest["tables"].items():
            with archive.open(f"{table}.copy") as member, cursor.copy(f"{_copy(table, columns)} FROM STDIN") as rows:
                shutil.copyfileobj(member, rows, _BLOCK_BYTES)
            for sequence in connection.introspection.get_sequences(cursor, table):
                highest = f"SELECT coalesce(max({quote(sequence['column'])}), 0) + 1 FROM {quote(table)}"
                cursor.execute(f"SELECT setval(%s, ({highest}), false)", [sequence["name"]])
