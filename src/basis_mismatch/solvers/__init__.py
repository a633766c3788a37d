"""Sparse solvers, one algorithm a module."""
