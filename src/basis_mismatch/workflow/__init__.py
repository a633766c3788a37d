"""The plan of a config's jobs, and what each job runs."""
