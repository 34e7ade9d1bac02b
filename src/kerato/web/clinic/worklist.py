"""The home page: who needs attention."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.pages import download
from kerato.web.records import worklist


@allow(CLINICAL)
def worklist_page(request: HttpRequest) -> HttpResponseBase:
    """A search travels by POST, with its paging and export, so that no name enters a URL."""
    user = user_of(request)
    asked = request.POST if request.method == "POST" else request.GET
    show = asked.get("show", "")
    show = show if show in worklist.FILTERS else "attention"
    search = request.POST.get("search", "").strip()
    if "export" in request.POST:
        return download(worklist.export_worklist(user, show, search), "worklist.xlsx")
    counts = worklist.counts()
    context = {
        "page": worklist.worklist(user, show, search, asked.get("page", 1)),
        "show": show,
        "search": search,
        "filters": [(key, label, counts.get(key)) for key, label in worklist.FILTERS.items()],
        "no_patients": not counts["all"],
        "recalculating": worklist.being_recalculated(),
    }
    return render(request, "clinic/worklist.html", context)
