"""Speed against peers, `python -m benchmarks`, and accuracy, `python -m benchmarks.accuracy`."""
