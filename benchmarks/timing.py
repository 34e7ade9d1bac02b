"""What every benchmark shares. Each `bench_*.py` has `run(seed) -> Iterator[Timing]`."""

import shutil
import subprocess
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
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


def time_call(
    task: str, size: str, work: Callable[[], object], peers: Mapping[str, float] | None = None, repeats: int = 3
) -> Timing:
    """CPU time and allocations of `work`, beside the fastest of `peers` (name to seconds)."""
    peer = min(peers, key=peers.get) if peers else ""
    seconds = best_seconds(work, repeats)
    return Timing(task, "Python", size, seconds, peer, peers[peer] if peers else None, peak_mb(work))


@contextmanager
def resident_peak_mb(pid: int) -> Iterator[Callable[[], float]]:
    """Watch a process and its children. The function given tells the most that they have held together."""
    process, done, peak_bytes = psutil.Process(pid), threading.Event(), 0

    def watch() -> None:
        nonlocal peak_bytes
        pause_s = 0.005
        while not done.is_set():
            with suppress(psutil.Error):  # a worker may end between two looks
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
            done.wait(pause_s := min(0.2, pause_s * 1.05))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: peak_bytes / 1e6
    finally:
        done.set()
        watcher.join()


def time_command(task: str, size: str, *arguments: object) -> Timing:
    """Wall time of `kerato ARGUMENTS`, start-up included, and the peak resident memory of all its processes."""
    command = [sys.executable, "-m", "kerato", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with resident_peak_mb(process.pid) as peak:
        messages = process.communicate()[1]
        seconds = time.perf_counter() - start
    if process.returncode:
        raise RuntimeError(f"{command} failed: {messages.decode(errors='replace')}")
    return Timing(task, "command line", size, seconds, peak_mb=peak())
