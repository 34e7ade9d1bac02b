"""Merged records keep their ids, and a scan is known by its heights. Two indexes that others cover are dropped.

Each stored scan is also measured again. The first release read narrow cones low, and an old value beside a new one
would look like progression.
"""

from contextlib import suppress
from typing import Any
from zlib import decompress

import django.db.models.deletion
from django.db import migrations, models

from kerato.domain.device import Device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.scan import ScanFile
from kerato.web.measuring import Findings, measured, read
from kerato.web.records.scans import heights_hash


def read_stored_scans(apps: Any, _: Any) -> None:
    exams, files, repeats = (apps.get_model("records", name).objects for name in ("Exam", "StoredFile", "Repeat"))
    for key in list(exams.filter(has_maps=True).values_list("pk", flat=True)):
        exam = exams.get(pk=key)
        stored = {
            str(file.pk): ScanFile(file.name, decompress(file.packed)) for file in files.filter(pk__in=exam.file_keys)
        }
        with suppress(KeratoError):  # one scan that no longer reads must not close the clinic
            scan = read(tuple(stored[key] for key in exam.file_keys), exam.batch.options.get("date_order") or None)
            exams.filter(pk=key).update(heights=heights_hash(scan))
            if exam.eye:
                found = measured(scan, Eye(exam.eye), Device(exam.device))
                exams.filter(pk=key).update(**_renewed(found, exam.measures, exam.computed))
                # Undoing an import brings back what an earlier one read.
                for repeat in repeats.filter(fingerprint=exam.fingerprint, reading__eye=exam.eye):
                    repeat.reading |= _renewed(found, repeat.reading["measures"], repeat.reading["computed"])
                    repeat.save()


def _renewed(found: Findings, stored: dict[str, float], computed: list[str]) -> dict[str, Any]:
    fresh = {name: found.measures[name] for name in computed if name in found.measures}
    return {"measures": stored | fresh, "warnings": found.warnings}


class Migration(migrations.Migration):
    dependencies = [("records", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="FormerId",
            fields=[
                ("number", models.CharField(max_length=120, primary_key=True, serialize=False)),
                ("birth_date", models.DateField(null=True)),
                ("patient", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="records.patient")),
            ],
        ),
        migrations.AddIndex(model_name="patient", index=models.Index(fields=["birth_date"], name="patient_born")),
        migrations.RemoveIndex(model_name="exam", name="exam_fingerprint"),
        migrations.AlterField(
            model_name="exam",
            name="batch",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to="records.import"),
        ),
        migrations.AddField(model_name="exam", name="heights", field=models.CharField(max_length=64, null=True)),
        migrations.AddIndex(
            model_name="exam",
            index=models.Index(condition=models.Q(heights__isnull=False), fields=["heights"], name="exam_heights"),
        ),
        migrations.RunPython(read_stored_scans),
    ]
