"""Mapping work over this machine's cores or a Dask cluster."""

import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

from kerato.domain.errors import KeratoError
from kerato.domain.processes import follow_parent, starting_children
from kerato.domain.progress import Progress, no_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_WINDOW_PER_WORKER = 128  # results that may wait for a slow reader
_CONNECT_SECONDS = 10


def map_in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    items_per_process: int = 1,
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, in order, on `jobs` cores (all by default) or on the cluster at `scheduler`.

    Starting a process takes about a second, so one is started only for each `items_per_process` items.
    """
    if jobs is not None and jobs < 1:
        raise KeratoError(f"The number of cores must be 1 or more, not {jobs}.")
    progress(0, len(items))
    most = len(items) // items_per_process
    results = _on_cluster(work, items, scheduler) if scheduler else _on_cores(work, items, jobs, most)
    try:
        for done, result in enumerate(results, start=1):
            yield result
            progress(done, len(items))
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib remarks on work that was cancelled
            results.close()


def _on_cores(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, most: int
) -> Generator[Result, None, None]:
    if jobs == 1 or most < 2:
        yield from map(work, items)
        return
    from joblib import Parallel, cpu_count, delayed, parallel_config

    workers = min(jobs or cpu_count(), most)
    with parallel_config(backend="loky", inner_max_num_threads=1, initializer=follow_parent, initargs=(os.getpid(),)):
        # Memory mapping would leave patients' data in a temporary folder.
        parallel = Parallel(workers, return_as="generator", max_nbytes=None)
    for window in _windows(items, workers):
        with starting_children():
            results = parallel(delayed(work)(item) for item in window)
        yield from results


def _on_cluster(work: Callable[[Item], Result], items: Sequence[Item], scheduler: str) -> Generator[Result, None, None]:
    try:
        from distributed import Client
    except ImportError:
        raise KeratoError("--scheduler needs Dask. Install Kerato with its extra: kerato[cluster].") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KeratoError(f"No Dask scheduler answers at '{scheduler}'. Check the address, or leave it out.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise KeratoError(f"The Dask scheduler at '{scheduler}' has no workers. Start at least one.") from error
        for window in _windows(items, sum(client.nthreads().values())):
            for future in [client.submit(work, item, pure=False) for item in window]:
                yield future.result()


def _windows(items: Sequence[Item], workers: int) -> Iterator[Sequence[Item]]:
    size = _WINDOW_PER_WORKER * workers
    return (items[start : start + size] for start in range(0, len(items), size))
