"""Redundancy: which columns the others give, how to rebuild them, and how the records were written."""
