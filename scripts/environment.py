"""Set up .venv on a machine that has only Python, and run a module in it. Standard library only."""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(*extras: str) -> None:
    """Install Kerato with the pinned versions, unless that is done already."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can check
        sys.exit(f"Kerato needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(pins).hexdigest()[:12]
    stamps = [VENV / f"installed-{part}-{digest}" for part in ("kerato", *extras)]
    if all(stamp.exists() for stamp in stamps):
        return
    print("Installing Kerato into .venv; this takes a few minutes, once.", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback; the next run carries on
    if not (PYTHON.exists() and any(VENV.glob("installed-*"))):  # one that was cut short may lack pip
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    target = f".[{','.join(extras)}]" if extras else "."
    if subprocess.call([PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", target], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    for stamp in stamps:
        stamp.touch()


def run(module: str, *arguments: str) -> None:
    command = [str(PYTHON), "-m", module, *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that a signal reaches the program itself
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the program too, which stops in its own time
    sys.exit(subprocess.call(command))
