"""Outliers: how strange each row is, why, and what the strange rows have in common."""
