"""A clinic's private data folder, and the description of a clinic that each of its processes is given."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from kerato.domain.errors import KeratoError, located
from kerato.domain.files import refuse_unwritable, written_whole

FOLDER_FORMAT = 1
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
DATABASE_FILE = "clinic.sqlite3"
BACKUPS_FOLDER = "backups"
REPLACED_PREFIX = "replaced-"  # of the records that a restore set aside there
_MARKER = "clinic.json"


@dataclass(frozen=True)
class Site:
    folder: Path
    secret_key: str = field(repr=False)
    database_url: str | None = field(default=None, repr=False)  # None is SQLite, in the folder
    demo: bool = False
    host_names: tuple[str, ...] = LOOPBACK_NAMES
    tls: bool = False
    proxy: str | None = None  # the address that browsers use, such as https://kerato.example.org

    @property
    def scratch(self) -> Path:
        """Uploads and studies keep their temporary files here, because the system's folder is shared."""
        return self.folder / "scratch"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            held = FileLock(self.folder / "server.lock").acquire(blocking=False)
        except Timeout:
            raise KeratoError(f"Kerato is already running on {self.folder}. Stop it first.") from None
        with held:
            yield


def open_folder(
    data: str | Path | None, *, database_url: str | None = None, demo: bool | None = False, create: bool = True
) -> Site:
    """Open a data folder, or start one. With `demo=None` it may hold a clinic of either kind."""
    default = user_data_path("kerato", appauthor=False) / ("demo" if demo else "clinic")
    folder = Path(data or default).expanduser().resolve()
    try:
        return _open(folder, database_url, demo, create)
    except OSError as error:
        remedy = "Give --data a folder that this user owns, on a disk with room."
        raise KeratoError(f"{folder} cannot be used for the clinic's data: {error.strerror}. {remedy}") from error


def _open(folder: Path, database_url: str | None, demo: bool | None, create: bool) -> Site:
    marker = folder / _MARKER
    if not marker.exists():
        if not create:
            raise KeratoError(f"{folder} holds no clinic. Name the clinic's data folder with --data.")
        _start(folder, database_url, bool(demo))
    stored = _read(marker)
    if demo is not None and stored["demo"] != demo:
        kind, command = ("the demo", "demo") if stored["demo"] else ("a real clinic", "serve")
        raise KeratoError(f"{folder} holds {kind}. Open it with `kerato {command}`, or choose another --data folder.")
    if database_url and not stored["database_url"]:
        raise KeratoError(f"{folder} keeps its records in SQLite. Choose a new --data folder for PostgreSQL.")
    if database_url and database_url != stored["database_url"]:
        stored["database_url"] = database_url
        _write(marker, stored)
    folder.chmod(0o700)
    refuse_unwritable(folder)
    site = Site(folder, stored["secret_key"], stored["database_url"], stored["demo"])
    site.scratch.mkdir(exist_ok=True)
    return site


def _start(folder: Path, database_url: str | None, demo: bool) -> None:
    if database_url and not database_url.startswith(("postgres://", "postgresql://")):
        raise KeratoError("The database URL must start with postgres://. Leave it out to use SQLite.")
    if folder.is_file():
        raise KeratoError(f"{folder} is a file. Give --data a folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The folder is about to be closed to everyone else, which must not happen to somebody's documents.
    if any(path.suffix != ".log" and not path.name.startswith((".", "lost+found")) for path in folder.iterdir()):
        raise KeratoError(f"{folder} holds other files and no clinic. Choose a new or empty folder for --data.")
    folder.chmod(0o700)
    key = secrets.token_urlsafe(48)
    _write(folder / _MARKER, {"format": FOLDER_FORMAT, "demo": demo, "secret_key": key, "database_url": database_url})


def _read(marker: Path) -> dict:
    try:
        stored = json.loads(marker.read_bytes())
        if stored["format"] == FOLDER_FORMAT and stored.keys() >= {"demo", "secret_key", "database_url"}:
            return stored
    except (ValueError, KeyError, TypeError):
        pass
    raise KeratoError(located("damaged, or from a newer Kerato", file=marker, remedy="Upgrade, or restore a backup."))


def _write(marker: Path, stored: dict) -> None:
    with written_whole(marker) as draft:
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(stored, indent=2), encoding="utf-8")
