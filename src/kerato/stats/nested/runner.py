"""Running a nested run's stages on workers, with progress, and keeping finished pieces so that it can resume."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kerato import __version__
from kerato.domain.files import written_whole
from kerato.domain.progress import Progress, no_progress
from kerato.domain.workers import map_in_order
from kerato.stats.nested.tasks import Arrays, Problem


@dataclass(frozen=True)
class Execution:
    """Where and how to run. None of it changes a result."""

    jobs: int | None = 1
    scheduler: str | None = None
    checkpoint: Path | None = None  # a folder
    progress: Progress = no_progress


class Runner:
    def __init__(self, problem: Problem, execution: Execution, steps: int) -> None:
        self.problem, self.execution, self.steps = problem, execution, steps
        self.done = self.resumed = 0
        self.folder = execution.checkpoint and execution.checkpoint / _fingerprint(problem)
        execution.progress(0, steps)

    def map(self, work: Callable[[Problem, Any], Arrays], tasks: Sequence[Any]) -> list[Arrays]:
        names = [f"{work.__name__}-{index}.npz" for index in range(len(tasks))]
        results = {name: arrays for name in names if (arrays := self._load(name)) is not None}
        self.resumed += len(results)
        self._advance(len(results))
        waiting = {name: task for name, task in zip(names, tasks, strict=True) if name not in results}
        if waiting:
            how, bound = self.execution, partial(work, self.problem)
            finished = map_in_order(bound, list(waiting.values()), jobs=how.jobs, scheduler=how.scheduler)
            with closing(finished):  # so that cancelling stops the workers at once
                for name, arrays in zip(waiting, finished, strict=True):
                    results[name] = arrays
                    self._save(name, arrays)
                    self._advance(1)
        return [results[name] for name in names]

    def _advance(self, steps: int) -> None:
        self.done += steps
        self.execution.progress(self.done, self.steps)

    def _save(self, name: str, arrays: Arrays) -> None:
        if self.folder:
            with written_whole(self.folder / name) as draft:
                np.savez(draft, allow_pickle=False, **arrays)

    def _load(self, name: str) -> Arrays | None:
        if not self.folder:
            return None
        try:
            with (self.folder / name).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None  # absent, or damaged by a power cut: do the piece again


def _fingerprint(problem: Problem) -> str:
    """Changes with anything that could change a piece, so that another study's pieces are never found."""
    versions = [__version__, *map(version, ("numpy", "scipy", "scikit-learn"))]
    digest = hashlib.sha256(repr((problem.plan, problem.rows.x.shape, versions)).encode())
    for array in (*problem.rows, *problem.folds):
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]
