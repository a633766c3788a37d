"""The methods behind LASSO and basis pursuit."""
