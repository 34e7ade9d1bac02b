"""One cohort, from table to model."""
