"""The page that shows one record's fit."""
