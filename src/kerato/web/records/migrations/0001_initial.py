import uuid

import django.contrib.auth.validators
import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import kerato.web.records.models.patients


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                ("full_name", models.CharField(blank=True, max_length=120)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("administrator", "Administrator"),
                            ("clinician", "Clinician"),
                            ("researcher", "Researcher"),
                        ],
                        default="clinician",
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="may sign in")),
                ("must_change_password", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Adopted",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("staging", "Staging model"),
                            ("risk", "Progression model"),
                            ("limits", "Noise limits"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.TextField()),
                ("devices", models.JSONField()),
                ("simulated", models.BooleanField()),
                ("content", models.TextField()),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("in_use", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("username", models.CharField(db_index=True, max_length=60)),
                ("action", models.CharField(max_length=60)),
                ("patient_key", models.UUIDField(db_index=True, null=True)),
                ("detail", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
            ],
        ),
        migrations.CreateModel(
            name="ClinicSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("intervals", models.JSONField(default=dict)),
                ("idle_minutes", models.PositiveSmallIntegerField(default=20)),
                ("watched_folder", models.CharField(blank=True, max_length=500)),
                ("watched_date_order", models.CharField(blank=True, max_length=3)),
                ("release", models.CharField(blank=True, max_length=40)),
                ("version", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("title", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("receiving", "Receiving"),
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="receiving",
                        max_length=10,
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("steps_done", models.PositiveIntegerField(default=0)),
                ("steps", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("result", models.JSONField(default=dict)),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="WatchedFile",
            fields=[
                ("stamp", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "job_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="records.job",
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[("preview", "Preview"), ("confirmed", "Confirmed"), ("undone", "Undone")],
                        default="preview",
                        max_length=10,
                    ),
                ),
                ("unattended", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
            bases=("records.job",),
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "job_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="records.job",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("staging", "Staging"),
                            ("progression", "Progression"),
                            ("repeatability", "Repeatability"),
                            ("validation", "Validation"),
                            ("export", "Pseudonymised cohort"),
                        ],
                        max_length=20,
                    ),
                ),
                ("on_records", models.BooleanField()),
            ],
            options={
                "abstract": False,
            },
            bases=("records.job",),
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("number", models.CharField(max_length=120, unique=True, verbose_name="patient id")),
                ("last_name", models.CharField(blank=True, max_length=120)),
                ("first_name", models.CharField(blank=True, max_length=120)),
                ("birth_date", models.DateField(blank=True, null=True)),
                ("sex", models.CharField(blank=True, max_length=1)),
                ("simulated", models.BooleanField(default=False)),
                (
                    "pseudonym",
                    models.CharField(
                        default=kerato.web.records.models.patients.new_pseudonym, max_length=13, unique=True
                    ),
                ),
                (
                    "date_shift_days",
                    models.PositiveSmallIntegerField(default=kerato.web.records.models.patients.new_date_shift),
                ),
                ("made_by_import", models.BooleanField(default=False)),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "following",
                    models.CharField(
                        choices=[("no", "Not enrolled"), ("enrolled", "Under follow-up"), ("discharged", "Discharged")],
                        default="no",
                        max_length=10,
                    ),
                ),
                ("acknowledged", models.JSONField(default=list)),
                ("date_set", models.DateField(null=True)),
                ("date_set_on", models.DateField(null=True)),
                ("search_text", models.TextField(default="")),
                ("finding", models.PositiveSmallIntegerField(null=True)),
                ("alert", models.PositiveSmallIntegerField(null=True)),
                ("raised", models.JSONField(default=list)),
                ("candidate", models.BooleanField(default=False)),
                ("due", models.DateField(null=True)),
                ("last_visit", models.DateField(null=True)),
                ("place", models.PositiveIntegerField(default=0)),
                ("recheck_on", models.DateField(db_index=True, null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["place", "id"], name="worklist_order"),
                    models.Index(fields=["following", "due"], name="worklist_due"),
                    models.Index(fields=["finding"], name="worklist_finding"),
                    models.Index(condition=models.Q(("candidate", True)), fields=["place"], name="worklist_candidates"),
                    models.Index(fields=["search_text", "id"], name="worklist_search"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("eye", models.CharField(blank=True, max_length=2)),
                ("date", models.DateField()),
                ("measures", models.JSONField(default=dict)),
                ("facts", models.JSONField(default=dict)),
                (
                    "treatment",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("cxl", "Cross-linking"),
                            ("laser", "Laser surgery"),
                            ("rings", "Ring segments"),
                            ("graft", "Graft"),
                            ("other", "Other surgery"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("author", models.CharField(max_length=60)),
                ("withdrawn", models.BooleanField(default=False)),
                ("patient", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="records.patient")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("name", models.TextField()),
                ("is_output", models.BooleanField(default=False)),
                ("packed", models.BinaryField()),
                ("job", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="records.job")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=80, verbose_name="what it is for")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("last_used", models.DateField(null=True)),
                ("user", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="EyeStatus",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("eye", models.CharField(max_length=2)),
                ("device", models.CharField(db_index=True, max_length=120)),
                ("verdict", models.CharField(max_length=20)),
                ("headline", models.TextField()),
                ("reason", models.TextField()),
                ("urgency", models.PositiveSmallIntegerField()),
                ("screening", models.CharField(max_length=30)),
                ("kmax_d", models.FloatField(null=True)),
                ("kmax_change_d", models.FloatField(null=True)),
                ("limit_d", models.FloatField(null=True)),
                ("risk", models.FloatField(null=True)),
                ("last_visit", models.DateField()),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="eyes", to="records.patient"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("patient", "eye"), name="one_status_an_eye")],
            },
        ),
        migrations.CreateModel(
            name="Exam",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preview", "Preview"),
                            ("inbox", "Inbox"),
                            ("filed", "Filed"),
                            ("discarded", "Discarded"),
                        ],
                        default="preview",
                        max_length=10,
                    ),
                ),
                ("waiting_because", models.TextField(blank=True)),
                ("source", models.TextField()),
                ("file_keys", models.JSONField(default=list)),
                ("fingerprint", models.CharField(max_length=64)),
                ("has_maps", models.BooleanField(default=False)),
                ("number", models.CharField(blank=True, max_length=120)),
                ("last_name", models.CharField(blank=True, max_length=120)),
                ("first_name", models.CharField(blank=True, max_length=120)),
                ("birth_date", models.DateField(null=True)),
                ("sex", models.CharField(blank=True, max_length=1)),
                ("eye", models.CharField(blank=True, max_length=2)),
                ("date", models.DateField(null=True)),
                ("time", models.TimeField(null=True)),
                ("repeat", models.PositiveIntegerField(default=0)),
                ("device", models.CharField(max_length=120)),
                ("measures", models.JSONField(default=dict)),
                ("computed", models.JSONField(default=list)),
                ("clinical", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("quality", models.TextField(blank=True)),
                ("flagged", models.BooleanField(default=False)),
                ("warnings", models.JSONField(default=list)),
                ("simulated", models.BooleanField(default=False)),
                ("accepted", models.BooleanField(null=True)),
                ("resets_baseline", models.BooleanField(default=False)),
                (
                    "patient",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="records.patient"),
                ),
                ("batch", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="records.import")),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state", "device"], name="exam_state"),
                    models.Index(fields=["batch", "state"], name="exam_batch_state"),
                    models.Index(fields=["fingerprint"], name="exam_fingerprint"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "preview"), _negated=True),
                        fields=("fingerprint",),
                        name="stored_once",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("date__isnull", False),
                                ("eye__in", ["OD", "OS"]),
                                ("patient__isnull", False),
                                ("state", "filed"),
                            ),
                            models.Q(models.Q(("state", "filed"), _negated=True), ("patient__isnull", True)),
                            _connector="OR",
                        ),
                        name="filed_exams_are_complete",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Repeat",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                ("reading", models.JSONField(default=dict)),
                ("batch", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="records.import")),
            ],
        ),
    ]
