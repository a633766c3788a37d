"""Comparing stored estimates with the truth, in a study of either kind."""
