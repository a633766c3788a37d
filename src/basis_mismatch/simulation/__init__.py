"""Random draws: sensing matrices, mismatch, supports, amplitudes and noise."""
