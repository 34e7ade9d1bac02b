"""What each version of the database held is there after a restore. The files in frozen/ are never written again."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from django.apps import apps

from kerato.domain.device import SIRIUS
from kerato.web.records.models import Exam, Repeat
from tests.web.helpers import BORN, TODAY, import_now, scan_files
from tests.web.running import DATABASE_URL

FROZEN = Path(__file__).with_name("frozen") / f"backup-2-{'postgresql' if DATABASE_URL else 'sqlite'}.zip"
READ = """
import json, sys
from kerato.web.folder import open_folder
from kerato.web.settings import configure

configure(open_folder(sys.argv[1]))
from kerato.web.records.models import Exam, FormerId
from kerato.web.records.scans import heights_hash, scan_of

scan, former = Exam.objects.get(has_maps=True), FormerId.objects.get()
same = scan.heights == heights_hash(scan_of(scan))
print(json.dumps([former.number, former.patient.number, former.patient.os.verdict, same, Exam.objects.count()]))
"""


def test_the_second_format_is_restored(tmp_path, run_kerato, new_database):
    done = run_kerato("admin", "restore", FROZEN, "--data", tmp_path / "clinic", *new_database())
    assert done.returncode == 0, done.stderr
    found = subprocess.run([sys.executable, "-c", READ, tmp_path / "clinic"], check=True, stdout=subprocess.PIPE)
    assert json.loads(found.stdout) == ["SIM-1-OLD", "SIM-1", "progressing", True, 4]


def test_the_upgrade_hashes_stored_scans_and_renews_only_what_kerato_measured(db):
    [file] = scan_files(device=SIRIUS)
    for _ in range(2):
        import_now(file, f"file,patient,birth_date,eye,date,sphere_d\n{file.name},A,{BORN},OD,{TODAY},-2\n")
    today, repeat = Exam.objects.get(), Repeat.objects.get()
    repeat.reading["measures"] = earlier = today.measures | {"kmax_d": 40.0, "sphere_d": -3.0}
    repeat.save()
    Exam.objects.update(heights=None, measures=earlier, warnings=[])
    import_module("kerato.web.records.migrations.0002_former_ids_and_heights").read_stored_scans(apps, None)
    upgraded = Exam.objects.get()
    assert (upgraded.heights, upgraded.warnings) == (today.heights, today.warnings) and today.warnings
    assert upgraded.measures == Repeat.objects.get().reading["measures"] == today.measures | {"sphere_d": -3.0}
