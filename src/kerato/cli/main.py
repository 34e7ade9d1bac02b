"""The entry point: turns every failure and interruption into a message and an exit code."""

import gc
import os
import signal
import sys
import warnings
from contextlib import suppress

from kerato.cli.streams import prepare_streams
from kerato.domain.errors import KeratoError

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def main() -> None:
    gc.set_threshold(200_000)  # imports and results make many objects that last; sweeping them costs a fifth of a run
    # Our matrices are small and work is shared out by process, so BLAS threads only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    prepare_streams()
    received = _stop_on_signals()
    try:
        _run()
    except BaseException as error:
        if os.environ.get("KERATO_DEBUG"):
            raise
        if received:  # whatever the error is, since libraries pass an interruption on as one of their own
            warnings.simplefilter("ignore")  # about the work that was dropped
            print("kerato: stopped.", file=sys.stderr)
            sys.exit(128 + received[0])
        if not isinstance(error, Exception):
            raise
        print(f"kerato: {_explain(error)}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # spares the sweeps of Python's shutdown


def _run() -> None:
    from kerato.cli.commands import app_for

    try:
        app_for(sys.argv[1:])(prog_name="kerato")
    finally:
        sys.stdout.flush()


def _stop_on_signals() -> list[int]:
    """Each acts as Ctrl-C does, so that drafts are removed and workers ended. Returns the list of those received."""
    received = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for name in _STOP_SIGNALS:
        with suppress(AttributeError):  # each system lacks one
            if signal.getsignal(number := getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, stop)
    return received


def _explain(error: Exception) -> str:
    from concurrent.futures import BrokenExecutor

    if isinstance(error, KeratoError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or give less input at a time."
    if isinstance(error, BrokenExecutor):
        return "A worker process was ended, perhaps for lack of memory. Try again with fewer --jobs."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"internal error ({type(error).__name__}: {error}). Set KERATO_DEBUG=1 to see where, and please report it."
