"""Time every feature and print a Markdown table: python -m benchmarks.run [AREA...] [--seed N]."""

import argparse
import compileall
import os
import secrets
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Timing

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cells(timing: Timing) -> tuple[str, ...]:
    time = f"{timing.seconds:.3g} s" if timing.seconds >= 0.9995 else f"{timing.seconds * 1000:.3g} ms"
    memory = f"{timing.peak_mb:,.0f}" if timing.peak_mb >= 1 else "<1"
    ratio = f"{float(f'{timing.peer_seconds / timing.seconds:.3g}'):g}" if timing.peer_seconds else "–"
    return timing.size, time, memory, ratio


def table(timings: Iterable[Timing]) -> Iterator[str]:
    """A task's sizes share a row, so that its growth shows."""
    tasks = defaultdict(list)
    for timing in timings:
        print(timing.task, timing.interface, *cells(timing), sep="; ", file=sys.stderr, flush=True)
        tasks[timing.task, timing.interface].append(timing)
    yield "| Task | Interface | Sizes | Time | Peak MB | Peer | Peer's time ÷ ours |"
    yield "|---|---|---|--:|--:|---|--:|"
    for (task, interface), sized in tasks.items():
        size, time, memory, ratio = map(" → ".join, zip(*map(cells, sized), strict=True))
        peers = " → ".join(dict.fromkeys(timing.peer for timing in sized if timing.peer))
        yield f"| {task} | {interface} | {size} | {time} | {memory} | {peers} | {ratio if peers else ''} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)  # as an installed wheel is
    for area in options.areas:
        if not options.here:
            # Each area gets its own process, so that none warms or weighs on the next.
            command = [sys.executable, "-m", "benchmarks.run", area, "--here", f"--seed={options.seed}"]
            subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
            continue
        rows = table(import_module(f"benchmarks.bench_{area}").run(options.seed))
        print(f"\n### {area.replace('_', '-').capitalize()} (seed {options.seed})\n", *rows, sep="\n", flush=True)


if __name__ == "__main__":
    main()
