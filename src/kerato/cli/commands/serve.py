"""kerato serve and kerato demo"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from kerato.cli import server_options as options
from kerato.cli.app import app


def _print(text: str) -> None:
    print(text, flush=True)


@app.command()
def serve(
    data: options.Data = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    database_url: options.DatabaseUrl = None,
    cert: options.Cert = None,
    key: options.Key = None,
    proxy: options.Proxy = None,
    name: options.Names = None,
) -> None:
    """Run a clinic's web app. The first start prints a password for the first administrator."""
    from kerato.web.server import serve as server
    from kerato.web.server.address import Address

    server.serve(data, Address(host, port, cert, key, proxy, name or ()), database_url=database_url, say=_print)


@app.command()
def demo(
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="The demo's own data folder.")] = None,
    host: options.Host = "127.0.0.1",
    port: options.Port = 8000,
    cert: options.Cert = None,
    key: options.Key = None,
    proxy: options.Proxy = None,
    name: options.Names = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, when started from a desktop's terminal.")] = True,
) -> None:
    """Run the web app on a simulated clinic, and print its password."""
    from kerato.web.server import serve as server
    from kerato.web.server.address import Address

    has_desktop = sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    address = Address(host, port, cert, key, proxy, name or ())
    server.demo(data, address, browser=browser and has_desktop and sys.stdout.isatty(), say=_print)
