"""Bringing the database to this release's format, after a backup."""

import datetime
import sys
from pathlib import Path

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from kerato import __version__
from kerato.web.folder import BACKUPS_FOLDER, Site
from kerato.web.records.models import ClinicSettings
from kerato.web.records.status import mark_all_stale
from kerato.web.server.backup import refuse_newer, write_backup


def is_current() -> bool:
    executor = MigrationExecutor(connection)
    refuse_newer(executor.loader.applied_migrations, "The clinic's database")
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def upgrade(site: Site) -> Path | None:
    """Call it with the folder locked. Returns the backup, if one was needed."""
    backup = None
    if not is_current() and any(app == "records" for app, _ in MigrationRecorder(connection).applied_migrations()):
        backup = site.folder / BACKUPS_FOLDER / f"before-{__version__}-{datetime.datetime.now():%Y%m%d-%H%M%S}.zip"
        print(f"Upgrading the records, which can take minutes. They are first backed up to {backup}", file=sys.stderr)
        write_backup(site, backup)
    migrate()
    return backup


def migrate() -> None:
    executor = MigrationExecutor(connection)
    # All or nothing: Django records a migration only after committing it, and a stop between the two is for good.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
            executor.migrate([], plan)
        if ClinicSettings.lock().release != __version__:  # another release may judge by other rules
            mark_all_stale()
            ClinicSettings.objects.update(release=__version__)
