"""The storage format and its upgrades."""
