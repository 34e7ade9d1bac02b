"""Studies on the clinic's records or on an uploaded table."""
