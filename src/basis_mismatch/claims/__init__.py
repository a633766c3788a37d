"""A verdict on each claim of the two papers, from its printed, corrected and simulated values."""
