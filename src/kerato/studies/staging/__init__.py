"""The staging study: from a labelled cohort to a validated proportional-odds model."""
