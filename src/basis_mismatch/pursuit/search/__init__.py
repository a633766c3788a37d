"""The search for the components and terms with the lowest score."""
