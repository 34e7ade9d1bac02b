"""The progression study's report."""
