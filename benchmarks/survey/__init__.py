"""Every kernel, estimator, bound and reader, on a small input and on one ten times as large."""
