"""Reports as one HTML file that works offline."""

from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from kerato import __version__
from kerato.domain.catalogue import label_of
from kerato.domain.device import device_label
from kerato.reports import wording
from kerato.reports.picture import data_uri
from kerato.reports.theme import STATIC, TEMPLATES

FILTERS: dict[str, Any] = {
    "number": wording.number,
    "percent": wording.percent,
    "probability": wording.probability,
    "p_value": wording.p_value,
    "level": wording.level_name,
    "day": wording.day,
    "measure": wording.measure,
    "label": label_of,
    "device": device_label,
}


def render(template: str, /, **context: Any) -> str:
    """Fill a template under `templates/`. Every value is escaped, and a name that is not given is an error."""
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(FILTERS)
    environment.globals.update(version=__version__, wording=wording, stylesheet=_stylesheet)
    return environment


@cache
def _stylesheet() -> Markup:
    css = (STATIC / "kerato.css").read_text(encoding="utf-8")
    for font in STATIC.glob("fonts/*.otf"):
        css = css.replace(f"fonts/{font.name}", data_uri(font.read_bytes(), "font/otf"))
    return Markup(css)
