"""One module a command; each registers itself on `kerato.cli.app`."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from kerato import __version__
from kerato.cli.app import app


def gathered() -> typer.Typer:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return app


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
