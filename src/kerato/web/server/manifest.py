"""What a backup says of itself. It is read before any clinic is opened."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from kerato.domain.errors import KeratoError, located

FORMAT, FORMAT_VERSION = "kerato-backup", 1
MANIFEST = "manifest.json"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError)


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
        is_newer = (manifest["format"], manifest["format_version"]) != (FORMAT, FORMAT_VERSION)
    except (*DAMAGE, ValueError, TypeError) as error:
        raise damaged(path) from error
    if is_newer:
        raise KeratoError(located("this backup is in a format of a newer Kerato", file=path, remedy="Upgrade Kerato."))
    return manifest


def damaged(path: Path) -> KeratoError:
    return KeratoError(located("this is damaged, or is no Kerato backup", file=path, remedy="Nothing was restored."))
