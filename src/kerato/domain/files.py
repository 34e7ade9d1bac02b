"""Outputs are whole or absent, and nothing is overwritten unasked."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kerato.domain.errors import KeratoError


def as_text(path: str | Path) -> str:
    """A path that can be shown and stored. On Linux a name may hold bytes that are not UTF-8, as from a Windows zip."""
    return str(path).encode(errors="surrogateescape").decode(errors="replace")


def check_places(*paths: Path | None, force: bool) -> None:
    """Refuse places that are taken or cannot be written. Call before the work starts, so that it costs no waiting.

    A folder with nothing but hidden files counts as free: no output is hidden, and an interrupted run's leavings are.
    """
    for path in filter(None, paths):
        refuse_unwritable(path)
        with _explained(path):
            taken = any(each.name[0] != "." for each in path.iterdir()) if path.is_dir() else path.exists()
        if taken and not force:
            raise KeratoError(f"{path} already exists. Choose another name, or give --force to overwrite it.")


def refuse_unwritable(path: Path) -> None:
    """By trying, since `os.access` calls every folder writable on Windows, and knows nothing of a full disk."""
    with _explained(path), _drafts_in(_nearest_folder(path)) as drafts:
        (drafts / "trial").write_bytes(b"\0")


def write_whole(path: Path, content: str | bytes) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(_as_bytes(content))


def write_folder(folder: Path, contents: dict[str, str | bytes]) -> None:
    """Write files, keyed by relative name: all of them or none."""
    with folder_written_whole(folder) as draft:
        for name, content in contents.items():
            with _explained(folder / name):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(_as_bytes(content))


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft of a file, with the same name, that takes its place only on success."""
    with _explained(path), _drafted(path.parent, durable=True) as draft:
        yield draft / path.name


@contextmanager
def folder_written_whole(folder: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield an empty folder whose files join `folder` only on success. `durable` ones outlast a power cut."""
    with _explained(folder), _drafted(folder, durable=durable) as draft:
        yield draft


def rename_together(renames: list[tuple[Path, Path]]) -> None:
    """All or none. Ctrl-C can come between two, and Windows refuses to rename a file that Excel has open."""
    begun = []
    try:
        for source, target in renames:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


@contextmanager
def _drafted(folder: Path, *, durable: bool) -> Iterator[Path]:
    """Missing folders are part of the draft, so a failure leaves none, and a new one arrives in a single step."""
    place = _nearest_folder(folder)
    with _drafts_in(place) as drafts:
        (draft := drafts / "new" / folder.resolve().relative_to(place)).mkdir(parents=True)
        yield draft
        for file in filter(Path.is_file, draft.rglob("*") if durable else ()):
            with file.open("ab") as stream:
                os.fsync(stream.fileno())
        moves = list(_moves(drafts / "new", place))
        if len(moves) == 1:
            Path.replace(*moves[0])
        else:
            old = [target for source, target in moves if source.is_file() and target.is_file()]
            rename_together([(target, drafts / f"old-{index}") for index, target in enumerate(old)] + moves)


def _moves(draft: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    for source in sorted(draft.iterdir()):
        if source.is_dir() and (folder / source.name).is_dir():
            yield from _moves(source, folder / source.name)
        else:
            yield source, folder / source.name


def _nearest_folder(path: Path) -> Path:
    """Where a draft must lie to be on the same disk. It is a file if the path leads through one, and then fails."""
    path = path.resolve()
    return path if path.is_dir() else next(filter(Path.exists, path.parents), path)


@contextmanager
def _drafts_in(place: Path) -> Iterator[Path]:
    """Not `tempfile`, which on Windows tries name after name in a folder that cannot be written."""
    drafts = place / f".draft-{secrets.token_hex(4)}"
    try:
        drafts.mkdir()
        yield drafts
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Free some space, or choose another place." if error.errno == errno.ENOSPC else "Choose another place."
        if isinstance(error, PermissionError) and error.filename2:  # a rename, in a place that has proved writable
            remedy = f"Close {Path(error.filename).name} in any program that has it open."
        raise KeratoError(f"{path} could not be written: {error.strerror or error}. {remedy}") from error
