"""A full disk. Large writes are refused while a little is still free, since even reading a record writes to the log."""

import errno
import shutil
import sqlite3

from django.conf import settings
from django.db import connection

from kerato.domain.errors import KeratoError

FULL = "The server's disk is full. Ask whoever runs the server to free some space, then try again."
_RESERVE_BYTES, _RESERVE_SHARE = 50 * 10**6, 0.02  # whichever is less
_POSTGRESQL_FULL = "53100"


class DiskFull(KeratoError):
    def __init__(self) -> None:
        super().__init__(FULL)


def require_room(size_bytes: int, *, reused_bytes: int = 0) -> None:
    disk = shutil.disk_usage(settings.SITE.folder)
    if disk.free < max(size_bytes - reused_bytes, 0) + min(_RESERVE_BYTES, _RESERVE_SHARE * disk.total):
        raise DiskFull


def require_database_room(size_bytes: int) -> None:
    """PostgreSQL's disk cannot be seen from here, so it tells only when it is full."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
            require_room(size_bytes, reused_bytes=cursor.fetchone()[0])


def is_full(error: BaseException | None) -> bool:
    """Whether a full disk is behind this error, or behind one that led to it."""
    if error is None:
        return False
    return (
        isinstance(error, DiskFull)
        or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
        or getattr(error, "sqlstate", None) == _POSTGRESQL_FULL
        or is_full(error.__cause__ or error.__context__)
    )
