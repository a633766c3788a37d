"""The checked problem and the linear algebra that the solvers share."""
