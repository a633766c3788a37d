"""A user's file in, one kind of table out."""
