"""Delimited text, as people, spreadsheets and instruments save it."""
