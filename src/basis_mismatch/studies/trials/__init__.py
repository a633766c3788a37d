"""Simulating, scoring and summarising the trials of a study."""
