"""Use an installed Kerato from an empty folder, in an ASCII locale. Run it with that installation's Python."""

import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

KERATO = Path(sys.executable).with_name("kerato")
ASCII = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
COMMANDS = """
simulate scans --out scans --patients 1
analyze scans --report eyes.html --table eyes.xlsx
analyze scans --report eyes.pdf
simulate staging --out cohort.csv
study staging cohort.csv --outcome grade --levels healthy,early,mild --device sirius --out staging --preset emklas
score cohort.csv --model staging/model.json --device sirius
simulate visits --out visits.csv --patients 60
follow-up visits.csv --report follow-up.pdf --model progression-demo
study progression visits.csv --device pentacam --out progression --learners rf,glm --filters ttest --trees 50
"""


def check_commands(folder: Path) -> None:
    for line in COMMANDS.strip().splitlines():
        print(f"kerato {line}", flush=True)
        done = subprocess.run([KERATO, *shlex.split(line)], cwd=folder, env=ASCII, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
    assert json.loads((folder / "staging/results.json").read_bytes())["selected"]
    assert 0 < json.loads((folder / "progression/results.json").read_bytes())["outer"]["auc"] < 1
    assert (folder / "eyes.pdf").read_bytes().startswith(b"%PDF")


def check_demo(folder: Path) -> None:
    print("kerato demo", flush=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = build_opener(ProxyHandler({}))
    with subprocess.Popen([KERATO, "demo", "--data", "demo", "--port", str(port)], cwd=folder, env=ASCII) as server:
        try:
            for _ in range(240):
                assert server.poll() is None, "the demo stopped"
                with suppress(OSError):
                    assert b"Sign in" in browser.open(f"http://127.0.0.1:{port}/", timeout=30).read()
                    assert browser.open(f"http://127.0.0.1:{port}/static/app.css", timeout=30).read()
                    return
                time.sleep(0.5)
            sys.exit("The demo did not answer.")
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as scratch:
    check_commands(Path(scratch))
    check_demo(Path(scratch))
print("The installation works.")
