"""The options that serve, demo and the admin commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The clinic's data folder. Default: the user's own.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", envvar="KERATO_DATABASE_URL", help="postgres://... The data folder remembers it."),
]
Host = Annotated[
    str, typer.Option(metavar="H", help="The IP address to listen on. Any but loopback needs TLS or --proxy.")
]
Port = Annotated[int, typer.Option(min=1, max=65535, metavar="N")]
Cert = Annotated[Path | None, typer.Option(metavar="FILE", help="A TLS certificate, in PEM.")]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's key.")]
Proxy = Annotated[str | None, typer.Option(metavar="https://NAME", help="The address of a proxy that does the TLS.")]
Names = Annotated[
    list[str] | None, typer.Option("--name", metavar="NAME", help="A name that browsers use. Repeatable.")
]
