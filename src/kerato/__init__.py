"""Keratoconus assessment, staging and follow-up. Each command is a function here, imported on first use."""

from lazy_loader import attach_stub

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
