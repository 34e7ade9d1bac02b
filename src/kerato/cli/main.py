"""The entry point: gathers the commands and turns every failure into a message and an exit code."""

import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from kerato import __version__
from kerato.cli import commands
from kerato.cli.app import app
from kerato.cli.console import say
from kerato.domain.errors import KeratoError

for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kerato {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # imports and results make many objects that last; sweeping them costs a fifth of a run
    # Our matrices are small and work is shared out by process, so BLAS threads only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows code page lacks signs such as ≥
    try:
        app(prog_name="kerato")
    except Exception as error:
        if os.environ.get("KERATO_DEBUG"):
            raise
        say(f"kerato: {_explain(error)}")
        sys.exit(2)


def _explain(error: Exception) -> str:
    if isinstance(error, KeratoError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"internal error ({type(error).__name__}: {error}). Set KERATO_DEBUG=1 to see where, and please report it."
