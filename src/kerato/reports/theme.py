"""The colours, typeface and bundled files that figures share with the stylesheet and the PDF page."""

from importlib.util import find_spec
from pathlib import Path


def package_folder(package: str) -> Path:
    """Without importing it, which would take longer than a report."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


STATIC = Path(__file__).with_name("static")
TEMPLATES = Path(__file__).with_name("templates")
FONTS = STATIC / "fonts"
PLOTLY_FOLDER = package_folder("plotly") / "package_data"
FONT_FAMILIES = ("Source Sans Pro", "DejaVu Sans")

INK = "#1b2733"
MUTED = "#566573"
RULE = "#d9e0e6"
WASH = "#eef3f6"

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
SERIES = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, MUTED)
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vP"
