"""Estimators that correct for mismatch."""
