"""Outputs are whole or absent, and nothing is overwritten unasked."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kerato.domain.errors import KeratoError


def refuse_overwrite(*paths: Path | None, force: bool) -> None:
    """Call before the work starts, so that a refusal costs no waiting. An empty folder counts as free."""
    for path in paths:
        if path is not None and not force and (any(path.iterdir()) if path.is_dir() else path.exists()):
            raise KeratoError(f"{path} already exists. Choose another name, or give --force to overwrite it.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with the same suffix, that takes its place only on success."""
    draft = path.with_name(f".draft-{secrets.token_hex(4)}{path.suffix}")
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    write_folder(path.parent, {path.name: content})


def write_folder(folder: Path, contents: dict[str, str | bytes]) -> None:
    """Write files, keyed by relative name, so that a full disk leaves no mix of old and new ones."""
    with ExitStack() as drafts:
        for name, content in contents.items():
            draft = drafts.enter_context(written_whole(folder / name))
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KeratoError(f"{path} could not be written: {error.strerror or error}. Choose another place.") from error
