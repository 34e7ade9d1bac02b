"""Time every feature and print a Markdown table: python -m benchmarks.run [AREA...] [--seed N]."""

import argparse
import os
import secrets
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Timing

AREAS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def as_row(timing: Timing) -> str:
    time = f"{timing.seconds:.3g} s" if timing.seconds >= 1 else f"{timing.seconds * 1000:.3g} ms"
    memory = "" if timing.peak_mb is None else f"{timing.peak_mb:.0f}"
    ratio = f"{timing.peer_seconds / timing.seconds:.3g}" if timing.peer_seconds else ""
    return f"| {timing.task} | {timing.interface} | {timing.size} | {time} | {memory} | {timing.peer} | {ratio} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", default=AREAS, metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for area in options.areas:
        if not options.here:
            # Each area gets its own process, so that none warms or weighs on the next.
            command = [sys.executable, "-m", "benchmarks.run", area, "--here", f"--seed={options.seed}"]
            subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
            continue
        print(f"\n### {area.replace('_', '-').capitalize()} (seed {options.seed})\n")
        print("| Task | Interface | Size | Time | Peak MB | Peer | Peer's time ÷ ours |")
        print("|---|---|---|--:|--:|---|--:|")
        for timing in import_module(f"benchmarks.bench_{area}").run(options.seed):
            print(as_row(timing), flush=True)


if __name__ == "__main__":
    main()
