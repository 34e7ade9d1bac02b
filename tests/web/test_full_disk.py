"""A full disk gives a clear answer, and leaves nothing half-stored."""

import errno
import shutil
from types import SimpleNamespace

import pytest
from django.db import connection
from django.urls import reverse

from kerato.domain.scan import ScanFile
from kerato.web import disk
from kerato.web.accounts.tokens import issue_token
from kerato.web.imports.batches import receive
from kerato.web.imports.work import run_now
from kerato.web.records import actions
from kerato.web.records.models import AuditEvent, Entry, Exam, Import, StoredFile, Study
from tests.web.helpers import BORN, add_history, scan_files, uploads


@pytest.fixture
def leave_free(monkeypatch):
    def leave(free_bytes):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=free_bytes))

    return leave


def refuse_writes(monkeypatch, owner, name):
    """With the error of the database under test."""

    def full(*_, **__):
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("DO $$ BEGIN RAISE disk_full; END $$")
            [(most,)] = cursor.execute("PRAGMA max_page_count").fetchall()
            cursor.execute("PRAGMA max_page_count=1")
            try:
                cursor.execute("CREATE TABLE filler AS SELECT zeroblob(100000000)")
            finally:
                connection.connection.execute(f"PRAGMA max_page_count={most}")

    monkeypatch.setattr(owner, name, full)


def test_a_large_upload_is_refused_before_it_is_written(signed_in, clinician, leave_free):
    leave_free(10**6)
    files = [ScanFile("large.zip", bytes(3 * 10**6))]
    page = signed_in(clinician, raise_request_exception=False).post(reverse("imports"), {"files": uploads(files)})
    assert page.status_code == 507 and b"Nothing was saved" in page.content and not Import.objects.exists()


def test_a_failed_write_is_told_by_pages_and_the_api(transactional_db, signed_in, clinician, monkeypatch):
    patient, client = add_history("A", [50]), signed_in(clinician, raise_request_exception=False)
    bearer = {"Authorization": f"Bearer {issue_token(None, clinician, 'test')}"}
    tables = (AuditEvent, Entry, Exam, Import, StoredFile, Study)
    before = [table.objects.count() for table in tables]
    refuse_writes(monkeypatch, actions, "refresh")
    refuse_writes(monkeypatch, AuditEvent, "save")
    table = {"table": uploads([ScanFile("eyes.csv", b"a,b\n1,2\n")]), "device": "pentacam", "seed": 0}
    for page in (
        client.post(reverse("patient-note", args=[patient.pk]), {"version": patient.version, "note": "Lost"}),
        client.post(reverse("study-new", args=["repeatability", "table"]), table),
        answer := client.post("/api/scans", {"files": uploads(scan_files())}, headers=bearer),
    ):
        assert page.status_code == 507 and b"Nothing was saved" in page.content
    assert disk.FULL in answer.json()["detail"]
    client.post(reverse("imports"), {"files": uploads(scan_files())})
    assert [table.objects.count() for table in tables] == before
    monkeypatch.undo()
    assert b"disk is full" in client.get(reverse("imports")).content


@pytest.mark.parametrize("unattended", [False, True])
def test_an_import_without_room_stores_no_exam(db, leave_free, unattended):
    rows = "".join(f"P{row},{BORN},OD,2020-01-01,pentacam,50\n" for row in range(20))
    table = ScanFile("table.csv", f"patient,birth_date,eye,date,device,kmax_d\n{rows}".encode())
    batch = receive(None, "Test", [table], unattended=unattended)
    leave_free(-(10**9))
    run_now(batch)
    seen = connection.vendor == "sqlite"  # PostgreSQL's disk cannot be seen
    assert (batch.error, Exam.objects.count()) == ((disk.FULL, 0) if seen else ("", 20))


def test_only_a_full_disk_is_called_one():
    try:
        raise ValueError from OSError(errno.ENOSPC, "")
    except ValueError as error:
        assert disk.is_full(error) and not disk.is_full(OSError(errno.EACCES, ""))
