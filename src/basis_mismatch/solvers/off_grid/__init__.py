"""What the estimators that take a kernel and return positions have in common."""
