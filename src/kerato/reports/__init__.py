"""Figures, HTML and PDF from result objects."""

import logging

logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it copes without a cache folder, and need not say so
