"""The page of models and limits in use, and the buttons that change them."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from kerato.domain.errors import KeratoError
from kerato.domain.hints import without_hints
from kerato.models.file import builtin_names, load_model, model_text
from kerato.web.accounts.access import ADMINISTRATORS, EVERYONE, allow, user_of
from kerato.web.imports.unpacking import read_whole
from kerato.web.pages import reported
from kerato.web.records import adoption
from kerato.web.records.in_use import parsed_file
from kerato.web.records.models import Adopted, StoredFile, Study

_PRODUCTS = {"model.json": adoption.model_file, "limits.json": adoption.limits_file}


def product_of(study: Study) -> StoredFile | None:
    return StoredFile.objects.filter(job=study, is_output=True, name__in=_PRODUCTS).first()


def standing(product: StoredFile) -> dict[str, Any]:
    """What a study's page says of its model or limits: that it is or can be in use, or why it cannot."""
    try:
        return {"adopted": _PRODUCTS[product.name](product.content, product.name)}
    except KeratoError as error:
        return {"unusable": without_hints(str(error))}


@allow(EVERYONE)
def in_use_page(request: HttpRequest) -> HttpResponse:
    adopted = Adopted.objects.defer("content").order_by("-in_use", "kind", "-created")
    rows = [(each, getattr(parsed_file(each.pk), "card", None) if each.in_use else None) for each in adopted]
    builtin = [name for name in builtin_names() if not load_model(name).card.simulated]
    return render(request, "studies/in_use.html", {"rows": rows, "builtin": builtin})


@allow(ADMINISTRATORS)
@require_POST
def adopt_study(request: HttpRequest, pk: UUID) -> HttpResponse:
    if (product := product_of(get_object_or_404(Study, pk=pk))) is None:
        raise Http404
    with reported(request):
        _put_into_use(request, _PRODUCTS[product.name](product.content, product.name))
    return redirect("in-use")


@allow(ADMINISTRATORS)
@require_POST
def add_file(request: HttpRequest) -> HttpResponse:
    with reported(request):
        if (name := request.POST.get("builtin", "")) in builtin_names():
            _put_into_use(request, adoption.model_file(model_text(load_model(name)).encode(), name))
        elif upload := request.FILES.get("file"):
            file = read_whole(upload.name or "", upload)
            read = adoption.limits_file if request.POST.get("kind") == Adopted.Kind.LIMITS else adoption.model_file
            _put_into_use(request, read(file.content, file.name))
        else:
            raise KeratoError("Choose a file.")
    return redirect("in-use")


@allow(ADMINISTRATORS)
@require_POST
def switch(request: HttpRequest, pk: UUID) -> HttpResponse:
    adopted = get_object_or_404(Adopted, pk=pk)
    with reported(request):
        if request.POST.get("decision") == "use":
            _put_into_use(request, adopted)
        else:
            adoption.take_back(user_of(request), adopted)
            messages.success(request, f"No longer in use: {adopted.name}.")
    return redirect("in-use")


def _put_into_use(request: HttpRequest, adopted: Adopted) -> None:
    replaced = adoption.put_into_use(user_of(request), adopted)
    messages.success(
        request, f"Now in use: {adopted.name}." + (f" It replaces {', '.join(replaced)}." if replaced else "")
    )
