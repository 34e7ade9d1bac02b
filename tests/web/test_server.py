"""`kerato serve` as a real process: its first start, its refusals, and being killed."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import urllib.request

import pytest

from kerato.domain.errors import KeratoError
from kerato.reports.spreadsheet import csv_bytes
from kerato.simulate.staging_cohort import staging_cohort
from kerato.simulate.visit_cohort import visit_cohort
from kerato.web.folder import open_folder
from kerato.web.server.address import Address
from kerato.web.settings import _security
from tests.web.running import PASSWORD, Server, Visitor, free_port, wait_for


def first_sign_in(server, *handlers):
    visitor = Visitor(server.url, *handlers).sign_in(server.username, server.password)
    visitor.post("/password/", old_password=server.password, new_password1=PASSWORD, new_password2=PASSWORD)
    return visitor


def when_ended(visitor, address):
    return wait_for(lambda: "data-refresh" not in (page := visitor.get(address).text) and page, step=0.3)


def figure(page, label):
    return int(re.search(rf"{label}</dt><dd>(\d+)", page)[1])


def test_a_killed_server_loses_nothing_and_carries_on(tmp_path, new_database, run_kerato):
    visits = visit_cohort(patients=200, visits=4, repeats=1).assign(last_name="Testsurname")
    with Server("serve", tmp_path, *new_database()) as server:
        visitor = first_sign_in(server)
        second = run_kerato("serve", "--data", server.data, "--port", free_port())
        assert second.returncode == 2 and "already running" in second.stderr

        def under_way(address):
            page = visitor.get(address).text
            assert "data-refresh" in page, "it ended before it could be killed"
            return re.search(r"<progress[^>]* max=", page)

        def kill_and_start():
            server.stop(kill=True)
            assert "Testsurname" not in server.printed and "Traceback" not in server.printed
            server.start()
            assert server.password is None

        address = visitor.post("/import/", uploads=[("files", "visits.csv", csv_bytes(visits))]).url.removeprefix(
            server.url
        )
        seen = re.search(r'name="seen" value="(.*?)"', when_ended(visitor, address))[1]
        visitor.post(f"{address}decide/", decision="confirm", seen=seen)
        wait_for(lambda: under_way(address), step=0.02)
        kill_and_start()
        page = when_ended(visitor, address)
        assert [figure(page, label) for label in ("Exams to records", "New patients", "Already imported")] == [
            1600,
            200,
            0,
        ]

        settings = {
            "device": "sirius",
            "outcome": "grade",
            "levels": "healthy,early,mild",
            "preset": "emklas",
            "seed": 0,
        }
        table = [("table", "eyes.csv", csv_bytes(staging_cohort(90)))]
        address = visitor.post("/studies/new/staging/table/", uploads=table, **settings).url.removeprefix(server.url)
        wait_for(lambda: under_way(address), step=0.02)
        assert visitor.get(f"{address}report/").status == 404
        kill_and_start()
        assert "Put into use" in when_ended(visitor, address)

        made = run_kerato("admin", "backup", tmp_path / "running.zip", "--data", server.data)
        assert made.returncode == 0 and visitor.get("/").status == 200
        refused = run_kerato("admin", "restore", tmp_path / "running.zip", "--data", server.data, "--force")
        assert refused.returncode == 2 and "Stop it first" in refused.stderr
    assert server.process.returncode == 0
    if os.name == "posix":
        private = (server.data, server.data / "clinic.json", tmp_path / "running.zip")
        assert [path.stat().st_mode & 0o077 for path in private] == [0, 0, 0]


def test_with_tls_the_pages_work_and_cookies_need_it(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("openssl is absent")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    with Server("serve", tmp_path, "--cert", cert, "--key", key) as server:
        server.url = server.url.replace("http", "https")
        assert server.url in server.printed
        visitor = first_sign_in(server, urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cert)))
        assert "Worklist" in visitor.get("/").text
        assert all(cookie.secure for cookie in visitor.cookies)


def test_behind_a_proxy_only_what_came_over_tls_is_served(db, client, settings):
    address = Address(port=free_port(), proxy="https://Kerato.clinic.example/").checked()
    for name, value in _security(address.for_site(settings.SITE)).items():
        if name.startswith(("SECURE_", "CSRF_", "ALLOWED_")):
            setattr(settings, name, value)
    named = {"Host": "kerato.clinic.example"}
    assert client.get("/login/", headers=named).url == "https://kerato.clinic.example/login/"
    page = client.get("/login/", headers=named | {"X-Forwarded-Proto": "https"})
    assert page.status_code == 200 and page.cookies["kerato_csrftoken"]["secure"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"host": "0.0.0.0"}, "unencrypted"),
        ({"host": "::"}, "unencrypted"),
        ({"host": "clinic-server"}, "Give an IP address"),
        ({"proxy": "http://clinic"}, "https://NAME"),
        ({"cert": "cert.pem"}, "both --cert and --key"),
        ({"cert": __file__, "key": __file__}, "not a PEM certificate"),
    ],
)
def test_an_unsafe_address_is_refused_before_any_port_is_opened(options, told, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it opened a port"))
    with pytest.raises(KeratoError, match=told):
        Address(**options).checked()


def test_a_busy_port_is_refused_even_if_its_owner_would_share_it(tmp_path, run_kerato):
    with socket.create_server(("127.0.0.1", 0), reuse_port=hasattr(socket, "SO_REUSEPORT")) as taken:
        done = run_kerato("demo", "--data", tmp_path / "demo", "--port", taken.getsockname()[1])
    assert done.returncode == 2 and "another --port" in done.stderr and not (tmp_path / "demo").exists()


def test_a_folder_holds_one_kind_of_thing(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(KeratoError, match="holds other files"):
        open_folder(tmp_path)
    assert open_folder(tmp_path / "real").secret_key != open_folder(tmp_path / "demo", demo=True).secret_key
    for name, demo in (("real", True), ("demo", False)):
        with pytest.raises(KeratoError, match="choose another --data"):
            open_folder(tmp_path / name, demo=demo)
    with pytest.raises(KeratoError, match="keeps its records in SQLite"):
        open_folder(tmp_path / "real", database_url="postgres://")
