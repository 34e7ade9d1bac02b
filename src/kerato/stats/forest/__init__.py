"""A random forest for classification: grown by Numba, stored as plain arrays."""
