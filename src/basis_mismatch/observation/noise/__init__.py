"""The noise: the roles that a term can have in its covariance, and the filters that whiten it."""
