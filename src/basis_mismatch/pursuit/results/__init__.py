"""From a finished search to what `recover` returns."""
