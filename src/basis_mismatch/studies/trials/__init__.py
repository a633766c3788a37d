"""What all studies share: their trials, and how estimators are run on them."""
