"""Figures, HTML and PDF from result objects."""
