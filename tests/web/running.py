"""A real server process on loopback, and a plain HTTP client for it."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar

import psutil

DATABASE_URL = os.environ.get("KERATO_TEST_DATABASE_URL") or None
PASSWORD = "a-long-test-passphrase"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=180, step=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(step)
    return found


class Server:
    blas_threads = 2  # its threaded code needs a deep stack, which the tests must meet

    def __init__(self, command, folder, *options):
        self.data, self.log, self.port = folder / "data", folder / "server.log", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [sys.executable, "-m", "kerato", command, "--data", self.data, "--port", self.port, *options]

    def start(self):
        environment = {name: value for name, value in os.environ.items() if name != "KERATO_DATABASE_URL"}
        environment["OPENBLAS_NUM_THREADS"] = str(self.blas_threads)
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(list(map(str, self._command)), stdout=log, stderr=log, env=environment)
        try:
            wait_for(lambda: "Ctrl-C" in self.printed or self.process.poll() is not None, step=0.02)
            assert self.process.poll() is None, self.printed
        except BaseException:
            self.process.kill()
            raise
        told = re.search(r"Username: (\S+)\s+Password: (\S+)", self.printed)
        self.username, self.password = told.groups() if told else (None, None)
        return self

    @property
    def printed(self):
        return self.log.read_text(encoding="utf-8", errors="replace")

    def stop(self, *, kill=False):
        """Signals only the parent, and checks that every child ends with it."""
        if self.process.poll() is not None:
            return
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(60)
        wait_for(lambda: not any(map(is_alive, children)), 60)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@dataclass
class Answer:
    status: int
    url: str
    text: str


class Visitor:
    """Keeps cookies, follows redirects and sends forms with their CSRF token."""

    def __init__(self, url, *handlers):
        self._url, self.cookies = url, CookieJar()
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(self.cookies), *handlers
        )

    def sign_in(self, username, password):
        self.get("/login/")
        answer = self.post("/login/", username=username, password=password)
        assert answer.status == 200 and "/login/" not in answer.url, answer.text
        return self

    def get(self, path, headers=None):
        return self._send(path, None, headers or {})

    def post(self, path, /, uploads=(), headers=None, **fields):
        """`uploads` are (field, file name, bytes)."""
        boundary = secrets.token_hex(16)
        parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
        parts += [(f'name="{field}"; filename="{name}"', content) for field, name, content in uploads]
        start = f"--{boundary}\r\nContent-Disposition: form-data; "
        body = b"".join(f"{start}{head}\r\n\r\n".encode() + content + b"\r\n" for head, content in parts)
        sent = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "X-CSRFToken": next((each.value for each in self.cookies if each.name.endswith("csrftoken")), ""),
            "Origin": self._url,
        }
        return self._send(path, body + f"--{boundary}--\r\n".encode(), sent | (headers or {}))

    def _send(self, path, body, headers):
        request = urllib.request.Request(path if path.startswith("http") else self._url + path, body, headers)
        try:
            response = self._opener.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.url, response.read().decode(errors="replace"))
