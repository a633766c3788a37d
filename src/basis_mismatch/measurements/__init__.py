"""A user's measurement file in, components with error bars out."""
