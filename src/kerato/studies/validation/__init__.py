"""Testing a finished model on labelled eyes, from its own device or another."""

from kerato.studies.validation.result import Validation
from kerato.studies.validation.run import validate_model, validate_source

__all__ = ["Validation", "validate_model", "validate_source"]
