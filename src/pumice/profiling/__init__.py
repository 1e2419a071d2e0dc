"""Summaries of columns and tables."""
