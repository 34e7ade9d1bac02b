"""Synthetic corneas, cohorts and exports with known truth."""
