"""Rules that a table follows."""
