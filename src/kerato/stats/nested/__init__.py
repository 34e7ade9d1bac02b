"""Nested cross-validation of two-class learners, with every choice made inside the training part."""
