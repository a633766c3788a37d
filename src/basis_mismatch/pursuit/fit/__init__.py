"""One set of components under one set of terms: its least-squares fit, and its score."""
