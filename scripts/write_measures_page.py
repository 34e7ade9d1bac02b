"""Write docs/measures.md from the catalogue: python scripts/write_measures_page.py."""

from pathlib import Path

from kerato.domain.catalogue import Measure, Mirror
from kerato.domain.catalogue.printed import PRINTED
from kerato.domain.catalogue.shape import SHAPE
from kerato.domain.catalogue.synonyms import SYNONYMS, WEAK_SYNONYMS

PAGE = Path(__file__).resolve().parents[1] / "docs" / "measures.md"
MIRRORED = {Mirror.NONE: "", Mirror.SIGN: "sign", Mirror.AXIS: "180° − axis"}
OPENING = """\
# Measures

These names are the keys in JSON and the headers in the tables that Kerato writes. A [table](tables.md) may also use the
label or another header listed here. A value outside the range is impossible, not merely rare, and its row is left out.
[Geometry](methods/geometry.md) defines what is worked out from maps.

Positions are as the examiner sees them: +x right, +y up. For model inputs, right eyes are mirrored as the table says,
so that temporal is positive.

`scripts/write_measures_page.py` writes this page from the catalogue.
"""


def table(title: str, measures: tuple[Measure, ...]) -> str:
    lines = [f"\n## {title}\n", "| Name | Label | Range | Mirrored | Other headers |", "|---|---|---|---|---|"]
    for measure in measures:
        headers = [*measure.synonyms, SYNONYMS.get(measure.name), WEAK_SYNONYMS.get(measure.name)]
        others = ", ".join(header.strip() for listed in headers if listed for header in listed.split(","))
        span = f"{measure.low:g} to {measure.high:g} {measure.unit}".strip()
        lines.append(f"| `{measure.name}` | {measure.label} | {span} | {MIRRORED[measure.mirror]} | {others} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    return OPENING + table("Printed by devices or recorded by clinicians", PRINTED) + table("From the maps", SHAPE)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
