"""Erasing a patient for good."""
