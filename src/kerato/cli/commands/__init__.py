"""One module a command; each registers itself on `kerato.cli.app`."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

from kerato import __version__
from kerato.cli.app import app


def app_for(arguments: list[str]) -> typer.Typer:
    """With only the module that the arguments name, if they name one: the others would cost a tenth of a short run."""
    modules = [module.name for module in pkgutil.iter_modules(__path__)]
    named = {"_".join(arguments[:words]).replace("-", "_") for words in (1, 2)}
    for name in named.intersection(modules) or modules:
        import_module(f"{__name__}.{name}")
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
