import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The real scans, cohorts and R's answers, which are kept outside the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED / "data"


@pytest.fixture(scope="session")
def run_kerato():
    """Run the command line as a user does; returns the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "kerato", *map(str, arguments)]
        environment = {**os.environ, "PYTHONIOENCODING": "utf-8", "COLUMNS": "140", **options.pop("env", {})}
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, **options)
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        return done

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI: {report.longrepr[2]}"
    return report
