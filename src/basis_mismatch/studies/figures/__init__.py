"""Figures of studies, drawn from their summary tables."""
