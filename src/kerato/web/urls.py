"""Every address. Each view says who may open it; see `accounts.access`."""

from django.urls import include, path

from kerato.web import http_api, pages

urlpatterns = [
    path("", include("kerato.web.clinic.urls")),
    path("", include("kerato.web.accounts.views")),
    path("import/", include("kerato.web.imports.views")),
    path("inbox/", include("kerato.web.imports.inbox_views")),
    path("studies/", include("kerato.web.studies.views")),
    path("administration/", include("kerato.web.administration.views")),
    path("api/", http_api.guarded_urls()),
    path("health", pages.health, name="health"),
]

handler400 = pages.bad_request
handler403 = pages.forbidden
handler404 = pages.not_found
handler500 = pages.server_error
