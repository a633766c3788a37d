"""Where components may lie, how that range is scanned, and what a component must pay there."""
