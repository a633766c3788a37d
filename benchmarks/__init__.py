"""The solvers against their peers: `python -m benchmarks --help`."""
