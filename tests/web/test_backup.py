"""`kerato admin`: importing, backups, restoring, and upgrading from the first storage format.

The files in frozen/ were written by release 0.1.0 from simulated data. They are never written again.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.management import call_command

from kerato import simulate_scans
from kerato.domain.errors import KeratoError
from kerato.web.records import migrations
from kerato.web.server.backup import refuse_newer
from kerato.web.server.manifest import read_manifest
from tests.web.helpers import BORN, PASSWORD
from tests.web.running import DATABASE_URL

FROZEN = Path(__file__).with_name("frozen") / f"backup-1-{'postgresql' if DATABASE_URL else 'sqlite'}.zip"

# Runs in a process of its own, as a later release would: with one more migration than the clinic has.
AS_NEXT_RELEASE = """
import json, sys
from kerato.web.folder import open_folder
from kerato.web.settings import configure

site = open_folder(sys.argv[1])
sys.path.append(sys.argv[2])
configure(site, MIGRATION_MODULES={"records": "next_migrations"})

from kerato.web.records.models import Exam, Patient, User
from kerato.web.records.record import open_record
from kerato.web.server.upgrade import upgrade

backups = [upgrade(site), upgrade(site)]
user = User.objects.get()
record = open_record(user, Patient.objects.get(number="SIM-1").pk)
analysis = record.assessment(record.latest("OD"))
print(json.dumps({
    "backups": [backup and str(backup) for backup in backups],
    "signs in": user.check_password(sys.argv[3]),
    "left": [record.follow_up.eyes[1].verdict, str(record.follow_up.next_visit)],
    "right": [analysis.screening.result, analysis.grades.retics, analysis.scores[0].model, bool(analysis.cornea)],
    "notes": [entry.note for entry in record.entries if entry.note],
    "first shown": record.shown.last().detail["kerato"],
    "inbox": Exam.objects.in_inbox().count(),
    "patients": Patient.objects.count(),
}))
"""
CUT_OFF = """
import os
from django.db.migrations.executor import MigrationExecutor
from kerato.cli.main import main

record = MigrationExecutor.record_migration
MigrationExecutor.record_migration = lambda self, it: os._exit(9) if "records" in str(it) else record(self, it)
main()
"""
FULL_AT_THE_END = """
from kerato.cli.main import main
from django.db import OperationalError
from django.db.models import Model

def save(self, *arguments, save=Model.save, **options):
    if getattr(self, "action", "") == "restored a backup":
        raise OperationalError("database or disk is full")
    save(self, *arguments, **options)

Model.save = save
main()
"""
NEXT_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("records", "{latest}")]
"""


def test_the_tables_have_no_change_that_lacks_a_migration(db):
    call_command("makemigrations", "records", check=True, dry_run=True, verbosity=0)


def test_the_first_format_is_restored_added_to_backed_up_and_upgraded(tmp_path, run_kerato, new_database):
    def admin(*arguments, status=0):
        done = run_kerato("admin", *arguments)
        assert done.returncode == status, done.stderr
        return done

    data, copy = ["--data", tmp_path / "clinic"], tmp_path / "copy.zip"
    admin("restore", FROZEN, *data, *new_database())

    (exports := tmp_path / "exports").mkdir()
    (exports / "photo.jpg").write_bytes(b"\xff\xd8\0")
    (exports / "new.csv").write_text(
        f"patient,birth_date,eye,date,kmax_d\n007,{BORN},OD,2024-01-01,50\n", encoding="utf-8"
    )
    imported = admin("import", exports, "--device", "ms39", "--json", *data, status=1)
    assert json.loads(imported.stdout)["new_patients"] == 1 and "photo.jpg" in imported.stderr

    admin("backup", copy, *data)
    assert "--force" in admin("backup", copy, *data, status=2).stderr
    assert "--force" in admin("restore", FROZEN, *data, status=2).stderr
    damaged = bytearray(copy.read_bytes())
    with zipfile.ZipFile(copy) as archive:
        damaged[max(archive.infolist(), key=lambda member: member.compress_size).header_offset + 5000] ^= 0xFF
    (tmp_path / "damaged.zip").write_bytes(damaged)
    assert "Nothing was restored" in admin("restore", tmp_path / "damaged.zip", *data, "--force", status=2).stderr
    assert "What it replaced is in" in admin("restore", copy, *data, "--force").stderr
    # Had this one changed anything, the patient imported above would be missing below.
    command = [sys.executable, "-c", FULL_AT_THE_END, "admin", "restore", FROZEN, *data, "--force"]
    assert b"disk is full" in subprocess.run(command, capture_output=True).stderr

    latest = max(name for app, name in read_manifest(copy)["migrations"] if app == "records")
    package = shutil.copytree(migrations.__path__[0], tmp_path / "next_migrations")
    (package / "9999_next.py").write_text(NEXT_MIGRATION.format(latest=latest), encoding="utf-8")
    command = [sys.executable, "-c", AS_NEXT_RELEASE, tmp_path / "clinic", tmp_path, PASSWORD]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    before, needless = found.pop("backups")
    assert read_manifest(Path(before))["migrations"] == read_manifest(copy)["migrations"] and needless is None
    assert found == {
        "signs in": True,
        "left": ["progressing", "2024-05-04"],
        "right": ["keratoconus_pattern", "II", "emklas-demo", True],
        "notes": ["A simulated note: 5 µm"],
        "first shown": "0.1.0",
        "inbox": 1,
        "patients": 2,
    }
    assert "newer Kerato" in admin("add-user", "late", *data, status=2).stderr


def test_a_first_start_that_is_cut_off_can_be_tried_again(tmp_path, run_kerato, new_database):
    simulate_scans(tmp_path / "scans", patients=1)
    arguments = ["admin", "import", tmp_path / "scans", "--json", "--data", tmp_path / "clinic", *new_database()]
    assert subprocess.run([sys.executable, "-c", CUT_OFF, *arguments], capture_output=True).returncode == 9
    again = run_kerato(*arguments)
    assert again.returncode == 0 and json.loads(again.stdout)["to_records"] == 2


def test_what_is_no_backup_or_a_newer_one_is_refused(tmp_path):
    with pytest.raises(KeratoError, match="is no Kerato backup"):
        read_manifest(Path(__file__))
    with zipfile.ZipFile(tmp_path / "next.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(read_manifest(FROZEN) | {"format_version": 2}))
    with pytest.raises(KeratoError, match="newer Kerato"):
        read_manifest(tmp_path / "next.zip")
    with pytest.raises(KeratoError, match="newer Kerato"):
        refuse_newer([("records", "9999_next")], "It")
