"""The noise: its covariance, and how each part of that is estimated from a misfit."""
