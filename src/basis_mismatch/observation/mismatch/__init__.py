"""The kernel's own errors, as small random effects whose variances are learnt."""
