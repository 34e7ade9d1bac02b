"""The web tests run on SQLite, or on PostgreSQL when KERATO_TEST_DATABASE_URL names a server."""

import atexit
import os
import secrets
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from django.conf import settings as django_settings

from kerato.web.folder import open_folder
from kerato.web.settings import configure
from tests.web.running import DATABASE_URL, PASSWORD, Server

if not django_settings.configured:
    _folder = Path(tempfile.mkdtemp(prefix="kerato-tests-"))
    atexit.register(shutil.rmtree, _folder, ignore_errors=True)
    configure(
        open_folder(_folder, database_url=DATABASE_URL),
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        WHITENOISE_AUTOREFRESH=True,
    )
    # A file, as in a clinic: threads cannot share a database in memory.
    _name = f"test_kerato_{os.getpid()}" if DATABASE_URL else str(_folder / "test.sqlite3")
    django_settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = _name


def _account(role):
    from kerato.web.accounts.users import add_user
    from kerato.web.records.models import User

    if not User.objects.filter(username=role).exists():
        add_user(None, role, role, password=PASSWORD)
    return User.objects.get(username=role)


@pytest.fixture
def administrator(db):
    return _account("administrator")


@pytest.fixture
def clinician(db):
    return _account("clinician")


@pytest.fixture
def researcher(db):
    return _account("researcher")


@pytest.fixture
def signed_in(db):
    from django.test import Client

    def sign_in(user, **options):
        client = Client(**options)
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        session = client.session
        session["active_at"] = time.time()
        session.save()
        return client

    return sign_in


@pytest.fixture
def run_jobs(db):
    """Do what the workers would: every job that was enqueued, then every status that is stale."""
    from django_tasks_db.models import DBTaskResult

    from kerato.web.records.status import refresh_some

    def run():
        while queued := DBTaskResult.objects.ready().order_by("enqueued_at").first():
            task, arguments = queued.task, queued.args_kwargs["args"]
            queued.delete()
            task.call(*arguments)
        while refresh_some():
            pass

    return run


@pytest.fixture
def demo_clinic(clinician, settings):
    """The demo's models, and its patients that have maps. It takes about two seconds."""
    from kerato.web.demo.clinic import fill

    settings.DEMO = True
    fill(clinician, registry=False)


@pytest.fixture(scope="session")
def demo_server(tmp_path_factory):
    with Server("demo", tmp_path_factory.mktemp("demo")) as server:
        yield server


@pytest.fixture
def new_database():
    """Makes the options that give a server an empty database of the kind under test."""
    if not DATABASE_URL:
        yield list
        return
    import psycopg

    names = []
    with psycopg.connect(DATABASE_URL, autocommit=True) as server:

        def create():
            names.append(f"test_kerato_{secrets.token_hex(4)}")
            server.execute(f"CREATE DATABASE {names[-1]}")
            return ["--database-url", f"{DATABASE_URL.rpartition('/')[0]}/{names[-1]}"]

        yield create
        for name in names:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")
