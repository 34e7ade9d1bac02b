"""The progression study: a 12-month risk from one scan, under nested cross-validation."""
