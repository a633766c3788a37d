"""The kinds of noise and of kernel error, one a file. `term` has their contract."""
