"""The catalogue: each measure stated once, for readers, forms, tables, reports and docs."""

from kerato.domain.catalogue.fields import FIELDS, TRUTH_PREFIX, Field, Kind
from kerato.domain.catalogue.measure import Measure, Mirror
from kerato.domain.catalogue.printed import PRINTED
from kerato.domain.catalogue.shape import SHAPE

MEASURES: dict[str, Measure] = {measure.name: measure for measure in (*PRINTED, *SHAPE)}

__all__ = ["FIELDS", "MEASURES", "TRUTH_PREFIX", "Field", "Kind", "Measure", "Mirror", "label_of"]


def label_of(name: str) -> str:
    """A measure's label; a column that the catalogue does not know keeps its own name."""
    return MEASURES[name].label if name in MEASURES else name
