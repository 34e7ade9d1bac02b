"""One function for each command, writing its outputs."""
