"""Reports as PDF, typeset by Typst. Values reach a template as data, so users' text is never markup."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import typst

from kerato import __version__
from kerato.domain.plain import to_plain
from kerato.reports import wording
from kerato.reports.picture import Picture
from kerato.reports.theme import FONTS, TEMPLATES, package_folder


def render_pdf(template: str, data: Mapping[str, Any]) -> bytes:
    """Typeset a template under `templates/`, which imports `data` from /page.typ. Pictures may be values."""
    inputs = {
        "data": json.dumps(to_plain(data)),
        "version": __version__,
        "disclaimer": wording.DISCLAIMER,
        "simulated": wording.SIMULATED,
    }
    return typst.compile(TEMPLATES / template, root=TEMPLATES, font_paths=_fonts(), sys_inputs=inputs, format="pdf")


def render_png(picture: Picture, ppi: int = 300) -> bytes:
    """The picture at its own size, for programs that take no SVG."""
    source = b'#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), format: "svg")'
    png = typst.compile(source, font_paths=_fonts(), sys_inputs={"svg": picture.svg}, format="png", ppi=ppi)
    assert isinstance(png, bytes)
    return png


@cache
def _fonts() -> typst.Fonts:
    """Our own font, then Matplotlib's DejaVu. The system's serve only for letters that both lack, such as Chinese."""
    fallback = package_folder("matplotlib") / "mpl-data" / "fonts" / "ttf"
    return typst.Fonts(font_paths=[FONTS, fallback])
