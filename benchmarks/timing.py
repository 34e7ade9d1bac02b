"""What every benchmark shares. Each `bench_*.py` has `run(seed) -> Iterator[Timing]`."""

import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Timing:
    task: str
    interface: str  # Python, command line or HTTP
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    peak_mb: float | None = None


def best_seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time) -> float:
    """CPU time by default, which other programs on the machine disturb least."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def r_seconds(script: Path, *arguments: object) -> dict[str, float]:
    """Run an R script that prints one `peer seconds` pair a line. Empty where R is not on PATH."""
    if shutil.which("Rscript") is None:
        return {}
    printed = subprocess.run(["Rscript", script, *map(str, arguments)], capture_output=True, text=True, check=True)
    return {peer: float(seconds) for peer, seconds in (line.rsplit(maxsplit=1) for line in printed.stdout.splitlines())}


def peak_mb(work: Callable[[], object]) -> float:
    """The most that `work` allocates at once in this process. Tracing slows it, so time it separately."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def time_command(task: str, size: str, *arguments: object) -> Timing:
    """Wall time of `kerato ARGUMENTS`, start-up included, and the peak resident memory of all its processes."""
    command = [sys.executable, "-m", "kerato", *map(str, arguments)]
    peak_bytes = 0
    with tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        while process.poll() is None:
            with suppress(psutil.Error):  # a worker may end between two looks
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
            time.sleep(min(0.2, 0.005 + (time.perf_counter() - start) / 100))
        seconds = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            raise RuntimeError(f"{command} failed: {messages.read().decode(errors='replace')}")
    return Timing(task, "command line", size, seconds, peak_mb=peak_bytes / 1e6)
