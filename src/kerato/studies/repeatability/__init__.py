"""A clinic's own noise limits, by severity, from scans that were repeated before the eye could change."""

from kerato.studies.repeatability.noise import MIN_EYES, estimate_repeatability
from kerato.studies.repeatability.result import MeasureNoise, Repeatability

__all__ = ["MIN_EYES", "MeasureNoise", "Repeatability", "estimate_repeatability"]
