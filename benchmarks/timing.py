"""What every benchmark shares. Each `bench_*.py` has `run(seed) -> Iterator[Timing]`."""

import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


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
