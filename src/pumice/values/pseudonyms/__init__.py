"""Keyed stand-ins for personal values, and the search that puts them in place."""
