"""What the pages share: their context, refusals, downloads and the health check."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject

from kerato.domain.errors import KeratoError
from kerato.web.accounts.access import public
from kerato.web.records.models import Exam
from kerato.web.settings import MAX_UPLOAD_FILES


def page_context(request: HttpRequest) -> dict[str, Any]:
    return {"demo": settings.DEMO, "inbox_count": SimpleLazyObject(lambda: Exam.objects.in_inbox().count())}


@contextmanager
def reported(request: HttpRequest, done: str = "") -> Iterator[None]:
    """Tell the user, on the next page, that an action was done or why it was refused."""
    try:
        yield
    except KeratoError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, done)


def download(content: bytes, name: str) -> FileResponse:
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=name)


@public
def health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


def _problem(request: HttpRequest | None, status: int, title: str, text: str) -> HttpResponse:
    return render(request, "problem.html", {"title": title, "text": text}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = f"The address is not this server's, or too much was sent. Put more than {MAX_UPLOAD_FILES} files in a zip."
    return _problem(None, 400, "Not understood", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, "Not for your role", "Ask an administrator if you need this page.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _problem(request, 403, "The form is out of date", "Nothing was saved. Reload the form and send it again.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 404, "Not found", "The address is wrong, or what it showed has been removed.")


def server_error(request: HttpRequest) -> HttpResponse:
    # Without the request, since the database that the navigation reads may be what failed.
    return _problem(None, 500, "Something went wrong", "The server's log says where. Check that its disk is not full.")
