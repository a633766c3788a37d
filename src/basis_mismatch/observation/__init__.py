"""How a kernel's atoms appear in the data."""
