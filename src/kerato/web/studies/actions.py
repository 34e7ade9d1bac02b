"""Starting, stopping and removing studies, and who may see which."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError
from kerato.readers.tables import NamedBytes
from kerato.web.disk import require_database_room
from kerato.web.jobs.running import cancel, enqueue
from kerato.web.records.audit import audit
from kerato.web.records.models import StoredFile, Study, User


def visible_studies(user: User) -> QuerySet[Study]:
    """An uploaded table may hold names, so a researcher sees only studies on the records, and their own."""
    studies = Study.objects.select_related("user").order_by("-created")
    return studies if user.is_clinical else studies.filter(Q(on_records=True) | Q(user=user))


@transaction.atomic
def start_study(user: User, kind: str, options: dict[str, Any], table: NamedBytes | None = None) -> Study:
    """Without a table, the study is on the clinic's records."""
    title = ", ".join(filter(None, [str(Study.Kind(kind).label), device_label(options.get("device", ""))]))
    study = Study.objects.create(user=user, kind=kind, title=title, options=options, on_records=table is None)
    if table:
        require_database_room(len(table.content))
        StoredFile.of(study, table.name, table.content).save(force_insert=True)
    audit(user, "started a study", study=study.pk, kind=kind, on_records=study.on_records)
    enqueue(study)
    return study


@transaction.atomic
def cancel_study(user: User, study: Study) -> None:
    _check_owner(user, study)
    if not cancel(study):
        raise KeratoError("The study has already ended.")
    audit(user, "cancelled a study", study=study.pk)


@transaction.atomic
def delete_study(user: User, study: Study) -> None:
    """What was put into use is a copy, and stays in use."""
    _check_owner(user, study)
    audit(user, "deleted a study", study=study.pk)
    study.delete()


def may_change(user: User, study: Study) -> bool:
    return user.is_administrator or study.user == user


def _check_owner(user: User, study: Study) -> None:
    if not may_change(user, study):
        raise KeratoError("Only the person who started a study, or an administrator, can do that.")
