"""Where the server listens. Anything but loopback needs TLS or a declared proxy."""

import ipaddress
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from kerato.domain.errors import KeratoError
from kerato.web.folder import LOOPBACK_NAMES, Site


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8000
    cert: Path | None = None
    key: Path | None = None
    proxy: str | None = None
    names: Sequence[str] = ()

    def checked(self) -> "Address":
        """With its host as a number. Granian itself would start, silently, on a port that another server has."""
        self._check_protection()
        try:
            ip = ipaddress.ip_address("127.0.0.1" if self.host.casefold() == "localhost" else self.host.strip("[]"))
        except ValueError:
            raise KeratoError(
                f"--host is '{self.host}'. Give an IP address, and the server's name with --name."
            ) from None
        if not (ip.is_loopback or self.cert or self.proxy):
            raise KeratoError(
                f"On {ip}, passwords and patient data would cross the network unencrypted. "
                "Give --cert and --key for TLS, or --proxy https://NAME if a proxy in front of Kerato does TLS."
            )
        try:
            socket.create_server(
                (str(ip), self.port), family=socket.AF_INET6 if ip.version == 6 else socket.AF_INET
            ).close()
        except OSError as error:
            problem = (
                f"Port {self.port} on {ip} cannot be used: {str(error.strerror).partition(' (while')[0].rstrip('.')}"
            )
            raise KeratoError(f"{problem}. Stop what has it, or give another --port.") from None
        return replace(self, host=str(ip), proxy=self.proxy and self.proxy.rstrip("/").casefold())

    def _check_protection(self) -> None:
        if bool(self.cert) != bool(self.key):
            raise KeratoError("TLS needs both --cert and --key.")
        if self.cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.cert, self.key, password="")
            except OSError:
                raise KeratoError(
                    f"{self.cert} and {self.key} are not a PEM certificate and its unencrypted key."
                ) from None
        if self.proxy:
            parts = urlsplit(self.proxy)
            if parts.scheme != "https" or not parts.hostname or parts.path.strip("/"):
                raise KeratoError(f"--proxy is '{self.proxy}'. Give the address that browsers use, as https://NAME.")

    def answers(self) -> bool:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        try:
            socket.create_connection((host, self.port), timeout=1).close()
        except OSError:
            return False
        return True

    @property
    def url(self) -> str:
        own = socket.gethostname() if ipaddress.ip_address(self.host).is_unspecified else _bracketed(self.host)
        direct = f"{'https' if self.cert else 'http'}://{next(iter(self.names), own)}:{self.port}"
        return f"{self.proxy or direct}/"

    def for_site(self, site: Site) -> Site:
        """Other host names are refused, so that a web page cannot reach the server under a name of its own."""
        names = [*LOOPBACK_NAMES, _bracketed(self.host), *self.names, _bracketed(urlsplit(self.url).hostname or "")]
        return replace(site, host_names=tuple(names), tls=self.cert is not None, proxy=self.proxy)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
