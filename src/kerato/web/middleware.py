"""What holds for every page: it is not cached, it contacts no other host, and it shows local time."""

from collections.abc import Callable

from dateutil import tz
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
Handler = Callable[[HttpRequest], HttpResponse]


def private_pages(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        with timezone.override(tz.tzlocal()):
            response = get_response(request)
        response["Cache-Control"] = "no-store"
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return respond
