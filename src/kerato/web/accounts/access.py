"""Who may open what. A view that names no roles is refused to everyone."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin

from kerato.web.accounts.tokens import token_user
from kerato.web.disk import require_room
from kerato.web.records.models import ClinicSettings, Role, User

ADMINISTRATORS = frozenset({Role.ADMINISTRATOR})
CLINICAL = ADMINISTRATORS | {Role.CLINICIAN}
EVERYONE = CLINICAL | {Role.RESEARCHER}

MAX_REQUEST_BYTES = 2 * 1024**3
_MAX_PUBLIC_BYTES = 64 * 1024
_ACTIVITY_STEP_SECONDS = 20  # a page and its figures then cost one write of the session
View = TypeVar("View", bound=Callable[..., Any])


def allow(roles: frozenset[Role], *, by_token: bool = False, by_session: bool = True) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view).update(roles=roles, by_token=by_token, by_session=by_session)
        return view

    return mark


def public(view: View) -> View:
    vars(view).update(is_public=True)
    return view


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


class AccessMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> HttpResponse | None:
        is_public = getattr(view, "is_public", False)
        most = _MAX_PUBLIC_BYTES if is_public else MAX_REQUEST_BYTES
        if (length := request.headers.get("Content-Length", "")).isdecimal() and int(length) > most:
            return HttpResponse(f"At most {most:,} bytes can be sent at once.", status=413, content_type="text/plain")
        if is_public:
            return None
        roles = getattr(view, "roles", ())
        has_token = getattr(view, "by_token", False) and "Authorization" in request.headers
        if has_token or not getattr(view, "by_session", True):
            refusal = _check_token(request, roles)
        else:
            refusal = _check_session(request, roles)
        if refusal is None and length.isdecimal() and int(length) > settings.FILE_UPLOAD_MAX_MEMORY_SIZE:
            require_room(int(length))  # Django is about to write it to a file
        return refusal

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if (seconds := getattr(request, "idle_seconds", None)) and "text/html" in response.get("Content-Type", ""):
            # Takes a patient off the screen of a computer that was left alone.
            response["Refresh"] = f"{seconds + 1}; url={_to_login(request)['Location']}"
        return response


def _check_token(request: HttpRequest, roles: Any) -> HttpResponse | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    user = token_user(secret.strip()) if scheme.casefold() == "bearer" else None
    if user is None:
        detail = "Send a valid token in the header `Authorization: Bearer TOKEN`."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
    if user.role not in roles:
        return JsonResponse({"detail": "This token's role may not do that."}, status=403)
    request.user = user
    return None


def _check_session(request: HttpRequest, roles: Any) -> HttpResponse | None:
    if not request.user.is_authenticated or not _still_active(request):
        return _to_login(request)
    user = user_of(request)
    page = request.resolver_match.url_name if request.resolver_match else None
    if user.must_change_password and page not in ("password", "logout"):
        return redirect("password")
    if user.role in roles:
        return None
    if page == "worklist":
        return redirect("studies")
    raise PermissionDenied


def _still_active(request: HttpRequest) -> bool:
    minutes = ClinicSettings.load().idle_minutes
    idle_seconds = time.time() - request.session.get("active_at", 0)
    if idle_seconds > 60 * minutes:
        logout(request)
        messages.info(request, f"You were signed out after {minutes} minutes without activity.")
        return False
    if idle_seconds > _ACTIVITY_STEP_SECONDS and "X-Kerato-Poll" not in request.headers:
        request.session["active_at"] = time.time()
    vars(request)["idle_seconds"] = 60 * minutes
    return True


def _to_login(request: HttpRequest) -> HttpResponse:
    # A form's address cannot be opened again, so only a page is returned to.
    return redirect_to_login(request.path) if request.method == "GET" else redirect("login")
