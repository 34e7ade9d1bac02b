"""One eye, from scans to result."""
