"""The `basis-mismatch` command."""
