"""An exam that several imports bring is stored once, and stays until the last of them is undone."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from kerato.domain.plain import to_plain
from kerato.web.records.bulk import among, chunks, insert_all, new_row, select_all, update_all
from kerato.web.records.models import Exam, Import, Repeat, StoredFile

_KEYS_AT_ONCE = 10_000
_WAITING = ("state", "waiting_because")
WHOSE = ("number", "birth_date", "eye", "date")
# What a table beside a scan, or a missing file of its trio, can change without changing its fingerprint.
_READING = (*WHOSE, "time", "sex", "measures", "computed", "clinical", "warnings", "quality", "flagged")


def says_more(exam: Exam, stored: Exam) -> bool:
    """The same scan of the same person, now with the rest of its files or with clinical facts."""
    if not exam.has_maps or any(getattr(exam, name) != getattr(stored, name) for name in WHOSE):
        return False
    new, old = ({*each.measures, *each.clinical} - {*each.computed} for each in (exam, stored))
    files = len(exam.file_keys) - len(stored.file_keys)
    return new >= old and files >= 0 and (new > old or files > 0)


def retire(exams: Sequence[Exam]) -> None:
    """Drop exams that another row stands for, and remember that their imports brought them."""
    insert_all([new_row(Repeat, batch_id=x.batch_id, fingerprint=x.fingerprint, reading=_reading(x)) for x in exams])
    if stored := [exam.pk for exam in exams if not exam._state.adding]:
        Exam.objects.filter(pk__in=among(stored)).delete()


def hand_over(batch: Import) -> dict[Import, list[Exam]]:
    """Give each of the batch's exams that another import brought too to the latest such import, as that one read it.

    One that was waiting in the inbox until this batch came waits again.
    Returns those that were with a patient on this batch's word alone, and so must be filed anew.
    """
    Repeat.objects.filter(batch=batch).delete()
    shared = Exam.objects.filter(batch=batch, fingerprint__in=Repeat.objects.values("fingerprint"))
    shared = shared.exclude(state=Exam.State.PREVIEW)
    repeats = Repeat.objects.filter(fingerprint__in=shared.values("fingerprint")).order_by("pk")
    latest = {repeat.fingerprint: repeat for repeat in repeats}
    heirs = Import.objects.in_bulk({repeat.batch_id for repeat in latest.values()})
    copies: dict[tuple[UUID, str], str] = {}
    anew = defaultdict(list)
    exams = select_all(shared)
    for exam in exams:
        repeat = latest[exam.fingerprint]
        exam.batch = heir = heirs[repeat.batch_id]
        for key in exam.file_keys:
            if (heir.pk, key) not in copies:
                copies[heir.pk, key] = _copy(key, heir)
        exam.file_keys = [copies[heir.pk, key] for key in exam.file_keys]
        by_id = batch.options.get("by_id_alone") and not (exam.birth_date or exam.has_maps)
        changed = _read_as(exam, repeat)
        if "state" in repeat.reading and exam.patient_id:
            exam.state, exam.waiting_because = repeat.reading["state"], repeat.reading["waiting_because"]
            exam.patient = None
        elif changed or (by_id and not heir.options.get("by_id_alone")):
            exam.state, exam.patient = Exam.State.PREVIEW, None
            anew[heir].append(exam)
    update_all(exams, ["batch", "file_keys", "patient", *_WAITING, *_READING])
    for spent in chunks((repeat.pk for repeat in latest.values()), _KEYS_AT_ONCE):
        Repeat.objects.filter(pk__in=spent).delete()
    return anew


def _reading(exam: Exam) -> dict:
    waited = exam.state in (Exam.State.INBOX, Exam.State.DISCARDED)
    names = [*(_READING if exam.has_maps else ()), *(_WAITING if waited else ())]
    return to_plain({name: getattr(exam, name) for name in names})


def _read_as(exam: Exam, repeat: Repeat) -> bool:
    """Returns whether that changed whose it is. The eye and date that a person gave a nameless scan stand."""
    fields = (field for field in Exam._meta.fields if field.name in _READING and field.name in repeat.reading)
    reading = {field.name: field.to_python(repeat.reading[field.name]) for field in fields}
    changed = any(reading[name] != getattr(exam, name) for name in WHOSE if name in reading)
    if changed and not (exam.number or reading["number"]):
        return False
    for name, value in reading.items():
        setattr(exam, name, value)
    return changed


def _copy(key: str, heir: Import) -> str:
    if (file := StoredFile.objects.filter(pk=key).first()) is None:  # it held a patient who was erased
        return key
    return str(StoredFile.objects.create(job_id=heir.pk, name=file.name, packed=file.packed).pk)
