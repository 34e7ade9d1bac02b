"""What the pages share: their context, refusals, downloads and the health check."""

import io
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject

from kerato.domain.errors import KeratoError
from kerato.domain.hints import without_hints
from kerato.web.accounts.access import public
from kerato.web.disk import FULL, is_full
from kerato.web.records.models import Exam
from kerato.web.settings import MAX_UPLOAD_FILES

_BLOCK_BYTES = 1 << 20


def page_context(request: HttpRequest) -> dict[str, Any]:
    return {"demo": settings.DEMO, "inbox_count": SimpleLazyObject(lambda: Exam.objects.in_inbox().count())}


@contextmanager
def reported(request: HttpRequest, done: str = "") -> Iterator[None]:
    """Tell the user, on the next page, that an action was done or why it was refused."""
    try:
        yield
    except KeratoError as error:
        messages.error(request, without_hints(str(error)))
    else:
        messages.success(request, done)


def posted_version(request: HttpRequest, name: str = "version") -> int:
    """The version of the record that the user was looking at."""
    try:
        return int(request.POST[name])
    except (KeyError, ValueError) as error:
        raise BadRequest from error


def posted_keys(request: HttpRequest, name: str) -> list[UUID]:
    try:
        return list(map(UUID, request.POST.getlist(name)))
    except ValueError as error:
        raise BadRequest from error


def download(content: bytes, name: str) -> FileResponse:
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=name)


def download_zip(files: Iterable[tuple[str, bytes]], name: str) -> FileResponse:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files:
            archive.writestr(member, content)
    return download(packed.getvalue(), name)


@public
def health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


def _problem(request: HttpRequest | None, status: int, title: str, text: str) -> HttpResponse:
    return render(request, "problem.html", {"title": title, "text": text}, status=status)


def disk_full(request: HttpRequest, outcome: str = "Nothing was saved.") -> HttpResponse:
    while request.read(_BLOCK_BYTES):  # a browser shows no answer to an upload that was cut off
        pass
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": f"{outcome} {FULL}"}, status=507)
    text = f"{outcome} {FULL}" if request.method == "POST" else FULL
    return _problem(None, 507, "The disk is full", text)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if is_full(exception):  # the session is stored last, and Django calls a failure there a bad request
        return disk_full(request, "Your change may have been saved, so look before you repeat it.")
    text = f"The address is not this server's, or too much was sent. Put more than {MAX_UPLOAD_FILES} files in a zip."
    return _problem(None, 400, "Not understood", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, "Not for your role", "Ask an administrator if you need this page.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _problem(request, 403, "The form is out of date", "Nothing was saved. Reload the form and send it again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 404, "Not found", "The address is wrong, or what it showed has been removed.")


def server_error(request: HttpRequest) -> HttpResponse:
    if is_full(sys.exception()):
        return disk_full(request)
    # Without the request, since the database that the navigation reads may be what failed.
    return _problem(None, 500, "Something went wrong", "The server's log says where.")
