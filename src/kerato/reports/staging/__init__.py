"""The report of a staging study."""
