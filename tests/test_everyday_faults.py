"""Start-up stays light, and a full disk, an unwritable place or Ctrl-C leave outputs whole or absent."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import kerato
from kerato.domain.files import check_places, write_folder, write_whole, written_whole
from tests.web.running import is_alive, wait_for

KERATO = [sys.executable, "-m", "kerato"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX's signals or /dev/full")


def contents(folder):
    return {
        each.relative_to(folder).as_posix(): each.is_file() and each.read_text("utf8") for each in folder.rglob("*")
    }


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
    assert contents(tmp_path) == {"a.txt": "old", "b.txt": "old"}


@pytest.mark.parametrize("step", range(6))
@pytest.mark.parametrize("after", [False, True])
def test_a_stop_at_any_rename_keeps_every_old_file(tmp_path, monkeypatch, step, after):
    write_folder(tmp_path, {"a": "old", "figures/b": "old", "own": "the user's"})
    before, replace, steps = contents(tmp_path), Path.replace, iter(range(99))
    new = {"a": "new", "figures/b": "new", "figures/c": "new", "tables/d": "new"}

    def stopping(source, target):
        if next(steps) != step:
            return replace(source, target)
        if after:
            replace(source, target)
            raise KeyboardInterrupt
        raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))  # open in Excel

    monkeypatch.setattr(Path, "replace", stopping)
    with pytest.raises(KeyboardInterrupt) if after else pytest.raises(kerato.KeratoError, match="has it open"):
        write_folder(tmp_path, new)
    assert contents(tmp_path) == before
    write_folder(tmp_path, new)
    assert contents(tmp_path) == before | new | {"tables": False}


def test_a_folder_is_never_replaced_by_a_file(tmp_path):
    write_folder(tmp_path, {"a": "old", "b/own": "the user's"})
    with pytest.raises(kerato.KeratoError, match="could not be written"):
        write_folder(tmp_path, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"a": "old", "b": False, "b/own": "the user's"}


def test_ctrl_c_leaves_no_half_file_and_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), written_whole(tmp_path / "new" / "a.txt") as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_output_and_no_worker(tmp_path, name):
    command = [*KERATO, "simulate", "scans", "--out", tmp_path / "scans", "--patients", "2000", "--jobs", "2"]
    with psutil.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(lambda: len(process.children()) >= 3, 60, 0.01)  # the workers are still loading
        if name != "SIGINT":
            wait_for(lambda: any(tmp_path.rglob("*.CSV")), 60, 0.02)
        children, number = process.children(), getattr(signal, name)
        (os.killpg if name == "SIGINT" else os.kill)(process.pid, number)  # as a terminal sends it
        said = process.communicate(timeout=60)[1]
    wait_for(lambda: not any(map(is_alive, children)), 30)
    check_places(tmp_path, force=False)
    if name != "SIGKILL":
        assert (process.returncode, said, contents(tmp_path)) == (128 + number, b"kerato: stopped.\n", {})


def test_a_closed_pipe_ends_it_in_silence():
    with subprocess.Popen([*KERATO, "--help"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix_only
def test_output_to_a_full_disk_is_not_called_done():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([*KERATO, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.startswith("kerato: The output is incomplete")


def test_redirected_output_is_utf8_in_any_locale(tmp_path):
    (table := tmp_path / "visits.csv").write_text("patient,eye,date,kmax_d\nΩ李,OD,2024-01-01,50\n", encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
    done = subprocess.run([*KERATO, "follow-up", table, "--device", "pentacam"], capture_output=True, env=ascii_only)
    assert "Ω李" in done.stdout.decode("utf-8")


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("analyze absent --report", "out.html could not be written"),
        ("admin backup", "out.html could not be written"),
        ("admin add-user someone --data", "out.html cannot be used for the clinic's data"),
    ],
)
def test_an_unwritable_place_is_refused_by_name_before_the_work(tmp_path, run_kerato, command, told):
    write_whole(tmp_path / "file", "")
    done = run_kerato(*command.split(), tmp_path / "file" / "out.html")
    assert done.returncode == 2 and told in done.stderr


def test_only_force_overwrites(tmp_path):
    check_places(tmp_path, tmp_path / "a.txt", None, force=False)
    write_whole(tmp_path / "a.txt", "kept")
    for taken in (tmp_path, tmp_path / "a.txt"):
        with pytest.raises(kerato.KeratoError, match="--force"):
            check_places(taken, force=False)
        check_places(taken, force=True)


def test_what_is_not_known_is_null():
    assert kerato.to_plain({"a": np.array([1.5, np.nan, np.inf]), "b": np.int64(2)}) == {"a": [1.5, None, None], "b": 2}
