"""Start-up stays light, and a full disk, an unwritable place or Ctrl-C leave outputs whole or absent."""

import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kerato
from kerato.domain.files import refuse_overwrite, write_folder, write_whole, written_whole


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kerato", *map(str, arguments)], capture_output=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def test_help_loads_no_heavy_library():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "django", "pydantic", "matplotlib", "jinja2"}


def test_analyze_loads_no_django_scikit_learn_or_numba_even_with_a_forest(tmp_path):
    kerato.simulate_scans(tmp_path / "scans", patients=1)
    imported = imported_by(
        "analyze", tmp_path / "scans", "--model", "progression-demo", "--report", tmp_path / "a.html"
    )
    assert "numpy" in imported
    assert not imported & {"django", "sklearn", "numba"}


@pytest.mark.parametrize("name", kerato.__all__)
def test_each_export_resolves(name):
    assert callable(getattr(kerato, name))


def test_a_full_disk_keeps_every_old_file(tmp_path, monkeypatch):
    write_folder(tmp_path, {"a.txt": "old", "b.txt": "old"})
    write = Path.write_bytes

    def fill_up(path, content):
        write(path, content[:2])
        if content == b"second":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(kerato.KeratoError, match=r"b\.txt could not be written: No space left"):
        write_folder(tmp_path, {"a.txt": "first", "b.txt": "second"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.txt": b"old", "b.txt": b"old"}


def test_ctrl_c_leaves_no_half_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), written_whole(tmp_path / "a.txt") as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_an_unwritable_place_is_refused_by_name(tmp_path, run_kerato):
    write_whole(tmp_path / "file", "")
    done = run_kerato("simulate", "staging", "--out", tmp_path / "file" / "cohort.csv")
    assert done.returncode == 2
    assert "cohort.csv could not be written" in done.stderr


def test_only_force_overwrites(tmp_path):
    refuse_overwrite(tmp_path, tmp_path / "a.txt", None, force=False)
    write_whole(tmp_path / "a.txt", "kept")
    for taken in (tmp_path, tmp_path / "a.txt"):
        with pytest.raises(kerato.KeratoError, match="--force"):
            refuse_overwrite(taken, force=False)
        refuse_overwrite(taken, force=True)


def test_what_is_not_known_is_null():
    assert kerato.to_plain({"a": np.array([1.5, np.nan, np.inf]), "b": np.int64(2)}) == {"a": [1.5, None, None], "b": 2}
