"""`kerato serve` and `kerato demo`. What touches the records is imported only once Django is configured."""

import shutil
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import DatabaseError, OperationalError, connection, connections

from kerato.domain.errors import KeratoError
from kerato.web.folder import Site, open_folder
from kerato.web.server.address import Address
from kerato.web.server.processes import run_server
from kerato.web.settings import configure

FIRST_USERNAME, _FIRST_NAME = "admin", "First administrator"
Say = Callable[[str], None]


def serve(data: Path | None, address: Address, *, database_url: str | None, say: Say) -> None:
    address = address.checked()
    site = address.for_site(open_folder(data, database_url=database_url))

    def prepare(stopping: threading.Event) -> str:
        with _recovered(site, stopping):
            sign_in = _first_administrator()
        return "\n".join(
            [f"Kerato is running at {address.url}", f"Its data is in {site.folder}", *sign_in, "Ctrl-C stops it."]
        )

    with site.locked():
        run_server(site, address, prepare, say)


def demo(data: Path | None, address: Address, *, browser: bool, say: Say) -> None:
    address = address.checked()
    site = address.for_site(open_folder(data, demo=True))

    def prepare(stopping: threading.Event) -> str:
        with _recovered(site, stopping):
            from kerato.web.demo.clinic import open_demo

            return (
                f"The demo clinic is running at {address.url}\nIts data is in {site.folder}\n"
                f"  Username: demo\n  Password: {open_demo()}\n"
                "The same password signs in `clinician` and `researcher`. Ctrl-C stops it."
            )

    def ready(text: str) -> None:
        say(text)
        if browser:  # some browsers' commands return only when they are closed
            threading.Thread(target=webbrowser.open, args=(address.url,), daemon=True).start()

    with site.locked():
        run_server(site, address, prepare, ready)


@contextmanager
def opened(site: Site) -> Iterator[None]:
    configure(site)
    try:
        yield
    except DatabaseError as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        remedy = (
            "Check that the disk is not full, and that this user owns the folder's files."
            if isinstance(error, OperationalError)
            else "If it is damaged, restore a backup."
        )
        remedy = "Check the server and the URL." if site.database_url else remedy
        raise KeratoError(f"The database of {site.folder} cannot be used: {cause}. {remedy}") from error
    finally:
        connections.close_all()


@contextmanager
def _recovered(site: Site, stopping: threading.Event) -> Iterator[None]:
    def unless_stopping(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """Ctrl-C reaches the main thread only, and an upgrade can be long. Rolling back must still get through."""
        if stopping.is_set() and sql.startswith(("SELECT", "INSERT", "UPDATE")):
            raise KeyboardInterrupt
        return execute(sql, *rest)

    with opened(site), connection.execute_wrapper(unless_stopping):
        _recover(site)
        yield


def _recover(site: Site) -> None:
    from kerato.web.jobs.running import requeue_interrupted
    from kerato.web.records.models import Job
    from kerato.web.server.upgrade import upgrade

    upgrade(site)
    requeue_interrupted()
    resuming = set(map(str, Job.objects.filter(state=Job.State.WAITING).values_list("pk", flat=True)))
    for left in site.scratch.iterdir():
        if left.is_file():
            left.unlink()
        elif left.name not in resuming:
            shutil.rmtree(left, ignore_errors=True)


def _first_administrator() -> list[str]:
    """Until someone has chosen a password of their own, each start prints a new one for the first administrator."""
    from kerato.web.accounts.users import add_user, reset_password
    from kerato.web.records.models import Role, User

    administrators = list(User.objects.filter(role=Role.ADMINISTRATOR))
    if not administrators and not User.objects.filter(username=FIRST_USERNAME).exists():
        password = add_user(None, FIRST_USERNAME, Role.ADMINISTRATOR, _FIRST_NAME)
    elif [(user.full_name, user.must_change_password) for user in administrators] == [(_FIRST_NAME, True)]:
        password = reset_password(None, administrators[0])
    else:
        return []
    return ["Sign in, and choose a password of your own:", f"  Username: {FIRST_USERNAME}", f"  Password: {password}"]
